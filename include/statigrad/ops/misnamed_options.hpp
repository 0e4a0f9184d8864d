#pragma once

#include <statigrad/ops/axis_arguments.hpp>
#include <statigrad/support/misnamed.hpp>

// PyTorch's `kernel_size` gets one error that says what to write.
namespace statigrad {
namespace detail {

struct WithKernelSize {
  NotByPosition first{};
  GivenOption kernel_size;
  AnyOption stride{}, padding{}, dilation{}, ceil_mode{}, count_include_pad{};
};

template <class Tag>
constexpr void refuse_kernel_size() {
  static_assert(never<Tag>, "there is no option kernel_size: write kernel, as in max_pool2d<{.kernel = 2}>(x)");
}

}  // namespace detail

template <detail::WithKernelSize, class Tag = void>
constexpr detail::Invalid max_pool1d(detail::SomeArray /*x*/) {
  detail::refuse_kernel_size<Tag>();
  return {};
}

template <detail::WithKernelSize, class Tag = void>
constexpr detail::Invalid max_pool2d(detail::SomeArray /*x*/) {
  detail::refuse_kernel_size<Tag>();
  return {};
}

template <detail::WithKernelSize, class Tag = void>
constexpr detail::Invalid avg_pool1d(detail::SomeArray /*x*/) {
  detail::refuse_kernel_size<Tag>();
  return {};
}

template <detail::WithKernelSize, class Tag = void>
constexpr detail::Invalid avg_pool2d(detail::SomeArray /*x*/) {
  detail::refuse_kernel_size<Tag>();
  return {};
}

template <detail::WithKernelSize, class Tag = void>
constexpr detail::Invalid max_pool3d(detail::SomeArray /*x*/) {
  detail::refuse_kernel_size<Tag>();
  return {};
}

template <detail::WithKernelSize, class Tag = void>
constexpr detail::Invalid avg_pool3d(detail::SomeArray /*x*/) {
  detail::refuse_kernel_size<Tag>();
  return {};
}

}  // namespace statigrad
