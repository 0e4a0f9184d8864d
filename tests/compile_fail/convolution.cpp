#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;

template <auto... E>
using Floats = sg::Tensor<float, E...>;

// case: an unbatched image
// error: conv2d: the input must have rank 4
// error: got float[4, 8, 9] and float[6, 4, 3, 2]
void unbatched_image() {
#ifdef MISTAKE
  (void)sg::conv2d(Floats<4, 8, 9>(), Floats<6, 4, 3, 2>());
#else
  (void)sg::conv2d(Floats<1, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#endif
}

// case: an image where a line is wanted
// error: conv1d: the input must have rank 3
void image_where_line_is_wanted() {
#ifdef MISTAKE
  (void)sg::conv1d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3>());
#else
  (void)sg::conv1d(Floats<batch, 4, 8>(), Floats<6, 4, 3>());
#endif
}

// case: a weight of the wrong rank
// error: conv2d: the weight must have rank 4
void weight_of_wrong_rank() {
#ifdef MISTAKE
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3>());
#else
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#endif
}

// case: a bias of the wrong length
// error: conv2d: the bias must be a vector with one element for each output
// error: and float[4]
void bias_of_wrong_length() {
#ifdef MISTAKE
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>(), Floats<4>());
#else
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>(), Floats<6>());
#endif
}

// case: a stride of zero
// error: conv2d: the stride must be positive
void stride_of_zero() {
#ifdef MISTAKE
  (void)sg::conv2d<{.stride = {1, 0}}>(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#else
  (void)sg::conv2d<{.stride = {1, 2}}>(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#endif
}

// case: the wrong number of channels
// error: conv2d: the channels of the input must equal those of the weight
// error: got float[batch, 4, 8, 9] and float[6, 3, 3, 2]
void wrong_number_of_channels() {
#ifdef MISTAKE
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), Floats<6, 3, 3, 2>());
#else
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#endif
}

// case: the weight of conv2d in its transpose
// error: conv_transpose2d: the channels of the input must equal
void weight_of_conv2d_in_its_transpose() {
#ifdef MISTAKE
  (void)sg::conv_transpose2d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#else
  (void)sg::conv_transpose2d(Floats<batch, 4, 8, 9>(), Floats<4, 6, 3, 2>());
#endif
}

// case: groups that do not divide the outputs
// error: conv2d: the groups must divide
void groups_that_do_not_divide_outputs() {
#ifdef MISTAKE
  (void)sg::conv2d<{.groups = 4}>(Floats<batch, 4, 8, 9>(), Floats<6, 1, 3, 2>());
#else
  (void)sg::conv2d<{.groups = 4}>(Floats<batch, 4, 8, 9>(), Floats<8, 1, 3, 2>());
#endif
}

// case: groups that do not divide the channels of a layer
// error: divide both its inputs and its outputs
void groups_that_do_not_divide_channels_of_layer() {
#ifdef MISTAKE
  (void)sg::ConvTranspose2d<4, 5, 3, {.groups = 2}>();
#else
  (void)sg::ConvTranspose2d<4, 6, 3, {.groups = 2}>();
#endif
}

// case: a dilated kernel larger than its input
// error: conv2d: the kernel must not be larger than the padded input
void dilated_kernel_larger_than_its_input() {
#ifdef MISTAKE
  (void)sg::conv2d<{.dilation = 4}>(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#else
  (void)sg::conv2d<{.padding = 1, .dilation = 4}>(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 2>());
#endif
}

// case: output padding as large as the stride
// error: conv_transpose2d: output_padding must be smaller than the stride or the dilation
void output_padding_as_large_as_stride() {
#ifdef MISTAKE
  (void)sg::conv_transpose2d<{.stride = 2, .output_padding = 2}>(Floats<batch, 4, 8, 9>(), Floats<4, 6, 3, 2>());
#else
  (void)sg::conv_transpose2d<{.stride = 2, .output_padding = 1}>(Floats<batch, 4, 8, 9>(), Floats<4, 6, 3, 2>());
#endif
}

// case: a double weight for a float image
// error: conv2d: float and double cannot be mixed
// error: double[6, 4, 3, 2]
void double_weight_for_float_image() {
#ifdef MISTAKE
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), sg::Weight<double, 6, 4, 3, 2>());
#else
  (void)sg::conv2d(Floats<batch, 4, 8, 9>(), sg::Weight<float, 6, 4, 3, 2>());
#endif
}

// case: a pooling window larger than its input
// error: max_pool2d: the kernel must not be larger
void pooling_window_larger_than_its_input() {
#ifdef MISTAKE
  (void)sg::max_pool2d<{.kernel = 9}>(Floats<batch, 4, 8, 9>());
#else
  (void)sg::max_pool2d<{.kernel = {8, 9}}>(Floats<batch, 4, 8, 9>());
#endif
}

// case: pooling with too much padding
// error: avg_pool2d: the padding must be at most half the kernel
void pooling_with_too_much_padding() {
#ifdef MISTAKE
  (void)sg::avg_pool2d<{.kernel = 3, .padding = 2}>(Floats<batch, 4, 8, 9>());
#else
  (void)sg::avg_pool2d<{.kernel = 3, .padding = 1}>(Floats<batch, 4, 8, 9>());
#endif
}

// case: pooling with a stride of zero
// error: avg_pool1d: the stride must be positive
void pooling_with_stride_of_zero() {
#ifdef MISTAKE
  (void)sg::avg_pool1d<{.kernel = 2, .stride = 0}>(Floats<1, 2, 8>());
#else
  (void)sg::avg_pool1d<{.kernel = 2}>(Floats<1, 2, 8>());
#endif
}

// case: upsampling by both a size and a factor
// error: upsample: give either a positive size or a positive scale_factor
void upsampling_by_both_size_and_factor() {
#ifdef MISTAKE
  (void)sg::upsample<{.size = 16, .scale_factor = 2}>(Floats<batch, 4, 8, 9>());
#else
  (void)sg::upsample<{.size = 16}>(Floats<batch, 4, 8, 9>());
#endif
}

// case: patches that do not fit the image
// error: col2im: the input must have a patch for each position
// error: and float[1, 3, 7, 6]
void patches_that_do_not_fit_image() {
#ifdef MISTAKE
  (void)sg::col2im<{.kernel = 2}, 7, 6>(Floats<1, 3, 2, 2, 5, 5>());
#else
  (void)sg::col2im<{.kernel = 2}, 6, 6>(Floats<1, 3, 2, 2, 5, 5>());
#endif
}

// case: an image where a volume is wanted
// error: conv3d: the input must have rank 5, [N, C, D, H, W]
void image_where_volume_is_wanted() {
#ifdef MISTAKE
  (void)sg::conv3d(Floats<batch, 4, 8, 9>(), Floats<6, 4, 3, 3, 3>());
#else
  (void)sg::conv3d(Floats<batch, 4, 7, 8, 9>(), Floats<6, 4, 3, 3, 3>());
#endif
}

// case: a reflection as wide as its axis
// error: conv3d: the axis is too short to fill the padding from it
void reflection_as_wide_as_its_axis() {
#ifdef MISTAKE
  (void)sg::conv3d<{.padding = 1, .padding_mode = sg::PadMode::reflect}>(Floats<1, 4, 1, 8, 9>(),
                                                                         Floats<6, 4, 3, 3, 3>());
#else
  (void)sg::conv3d<{.padding = 1, .padding_mode = sg::PadMode::reflect}>(Floats<1, 4, 2, 8, 9>(),
                                                                         Floats<6, 4, 3, 3, 3>());
#endif
}

// case: bilinear upsampling of a volume
// error: upsample: the linear mode takes [N, C, L], bilinear [N, C, H, W], and trilinear [N, C, D, H, W]
void bilinear_upsampling_of_volume() {
#ifdef MISTAKE
  (void)sg::upsample<{.size = 16, .mode = sg::Interpolation::bilinear}>(Floats<batch, 4, 7, 8, 9>());
#else
  (void)sg::upsample<{.size = 16, .mode = sg::Interpolation::trilinear}>(Floats<batch, 4, 7, 8, 9>());
#endif
}

// case: a grid whose coordinates come first
// error: grid_sample: the grid must be [N, H, W, 2] for an image
// error: float[batch, 2, 5, 6]
void grid_whose_coordinates_come_first() {
#ifdef MISTAKE
  (void)sg::grid_sample(Floats<batch, 4, 8, 9>(), Floats<batch, 2, 5, 6>());
#else
  (void)sg::grid_sample(Floats<batch, 4, 8, 9>(), Floats<batch, 5, 6, 2>());
#endif
}
