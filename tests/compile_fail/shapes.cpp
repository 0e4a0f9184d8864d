#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;

template <auto... E>
using Floats = sg::Tensor<float, E...>;

// case: unequal inner extents
// error: matmul: the inner extents must be equal
// error: got float[batch, 3] and float[4, 5]
void unequal_inner_extents() {
#ifdef MISTAKE
  (void)sg::matmul(Floats<batch, 3>(), Floats<4, 5>());
#else
  (void)sg::matmul(Floats<batch, 4>(), Floats<4, 5>());
#endif
}

// case: shapes that do not broadcast
// error: add: to broadcast, extents must be equal or 1
// error: got float[2, 3] and float[2]
void shapes_that_do_not_broadcast() {
#ifdef MISTAKE
  (void)(Floats<2, 3>() + Floats<2>());
#else
  (void)(Floats<2, 3>() + Floats<2, 1>());
#endif
}

// case: two different names
// error: multiply: to broadcast, extents must be equal
// error: got float[batch, 3] and float[steps, 3]
void two_different_names() {
#ifdef MISTAKE
  (void)(Floats<batch, 3>() * Floats<sg::dim<"steps">, 3>());
#else
  (void)(Floats<batch, 3>() * Floats<batch, 3>());
#endif
}

// case: float mixed with double
// error: subtract: float and double cannot be mixed
// error: got float[2, 3] and double[3]
void float_mixed_with_double() {
#ifdef MISTAKE
  (void)(Floats<2, 3>() - sg::Tensor<double, 3>());
#else
  (void)(Floats<2, 3>() - sg::cast<float>(sg::Tensor<double, 3>()));
#endif
}

// case: a reshape that loses elements
// error: reshape: the number of elements must not change
// error: got float[2, 3] and float[5]
void reshape_that_loses_elements() {
#ifdef MISTAKE
  (void)sg::reshape<5>(Floats<2, 3>());
#else
  (void)sg::reshape<6>(Floats<2, 3>());
#endif
}

// case: a reshape whose open extent is not whole
// error: -1 must divide it exactly
void reshape_whose_open_extent_is_not_whole() {
#ifdef MISTAKE
  (void)sg::reshape<batch, 4, -1>(Floats<batch, 6>());
#else
  (void)sg::reshape<batch, 3, -1>(Floats<batch, 6>());
#endif
}

// case: a reshape with two open extents
// error: reshape: only one extent may be -1
void reshape_with_two_open_extents() {
#ifdef MISTAKE
  (void)sg::reshape<-1, -1>(Floats<2, 3>());
#else
  (void)sg::reshape<1, -1>(Floats<2, 3>());
#endif
}

// case: a repeated axis
// error: permute: an axis is repeated
void repeated_axis() {
#ifdef MISTAKE
  (void)sg::permute<1, -1>(Floats<2, 3>());
#else
  (void)sg::permute<1, -2>(Floats<2, 3>());
#endif
}

// case: an axis out of range
// error: sum: the axis is out of range
// error: got float[2, 3]
void axis_out_of_range() {
#ifdef MISTAKE
  (void)sg::sum<2>(Floats<2, 3>());
#else
  (void)sg::sum<1>(Floats<2, 3>());
#endif
}

// case: a tile along no axis
// error: tile: the axis is out of range
void tile_along_no_axis() {
#ifdef MISTAKE
  (void)sg::tile<-3, 2>(Floats<2, 3>());
#else
  (void)sg::tile<-2, 2>(Floats<2, 3>());
#endif
}

// case: parts that differ on another axis
// error: concat: the operands must have equal extents
// error: got float[2, 3] and float[2, 4]
void parts_that_differ_on_another_axis() {
#ifdef MISTAKE
  (void)sg::concat<0>(Floats<2, 3>(), Floats<2, 4>());
#else
  (void)sg::concat<1>(Floats<2, 3>(), Floats<2, 4>());
#endif
}

// case: sizes that do not add up
// error: split: the sizes must add up
void sizes_that_do_not_add_up() {
#ifdef MISTAKE
  (void)sg::split<1, 1, 1>(Floats<2, 3>());
#else
  (void)sg::split<1, 1, 2>(Floats<2, 3>());
#endif
}

// case: a negative step
// error: slice: the step must be positive
void negative_step() {
#ifdef MISTAKE
  (void)sg::slice<1, 2, 0, -1>(Floats<2, 3>());
#else
  (void)sg::slice<1, 0, 2>(Floats<2, 3>());
#endif
}

// case: an odd number of widths
// error: pad: give two widths for each padded axis
void odd_number_of_widths() {
#ifdef MISTAKE
  (void)sg::pad<1>(Floats<2, 3>());
#else
  (void)sg::pad<1, 1>(Floats<2, 3>());
#endif
}

// case: stretching an extent that is not one
// error: broadcast_to: only an extent of 1 can be broadcast
void stretching_extent_that_is_not_one() {
#ifdef MISTAKE
  (void)sg::broadcast_to<4, 3>(Floats<2, 3>());
#else
  (void)sg::broadcast_to<4, 2, 3>(Floats<2, 3>());
#endif
}
