#pragma once

#include <string>
#include <type_traits>

#include <statigrad/backend/gpu/shared_library.hpp>

#include "support/catch.hpp"

/// Whether a call passes the two types alike.
template <class A, class B>
inline constexpr bool passes_alike = sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B> &&
                                     std::is_floating_point_v<A> == std::is_floating_point_v<B>;

/// Compares one of our declarations with the vendor's.
template <class Result, class... Parameter, class TrueResult, class... TrueParameter>
void check_declaration(const statigrad::detail::gpu::Function<Result(Parameter...)>& ours, const std::string& symbol,
                       TrueResult (* /*theirs*/)(TrueParameter...)) {
  static_assert(passes_alike<Result, TrueResult> && (passes_alike<Parameter, TrueParameter> && ...));
  CHECK(ours.name == symbol);
}

// The vendor's macros lead from a function's name to the symbol of its present version.
#define TEXT_OF(symbol) #symbol
#define CHECK_DECLARATION(ours, theirs) check_declaration(ours, TEXT_OF(theirs), decltype(&(theirs)){})
