#include <statigrad/fft.hpp>

namespace sg = statigrad;

// case: rfft takes a real array
// error: rfft: the operand must be real; for a complex one, use fft
// error: float[4, 8]
void rfft_of_a_complex_array(const sg::ComplexTensor<float, 4, 8>& z) {
#ifdef MISTAKE
  (void)sg::predict(sg::abs(sg::fft::rfft(z)));
#else
  (void)sg::abs(sg::fft::fft(z));
#endif
}

// case: a transform over two axes needs two
// error: rfft2: the axis is out of range
void too_few_axes(const sg::Tensor<float, 8>& x) {
#ifdef MISTAKE
  (void)sg::fft::irfft2(sg::fft::rfft2(x));
#else
  (void)sg::fft::irfft(sg::fft::rfft(x));
#endif
}

// case: there is a length for each axis
// error: fftn: give one length in s for each axis in dim
void lengths_and_axes(const sg::Tensor<float, 4, 8>& x) {
#ifdef MISTAKE
  (void)sg::fft::fftn<{.s = {4, 4}, .dim = {0}}>(x);
#else
  (void)sg::fft::fftn<{.s = {4}, .dim = {0}}>(x);
#endif
}

// case: a length is at least 1
// error: irfft: the length of a transform must be at least 1
void one_bin_implies_no_samples(const sg::ComplexTensor<float, 1>& z) {
#ifdef MISTAKE
  (void)sg::fft::irfft(z);
#else
  (void)sg::fft::irfft<{.n = 1}>(z);
#endif
}

// case: a complex einsum reports a mistake once
// error: einsum:
// error: float[4, 8] and float[4, 8]
void einsum_of_the_wrong_shapes(const sg::ComplexTensor<float, 4, 8>& z) {
#ifdef MISTAKE
  (void)sg::abs(sg::einsum<"ij,jk">(z, z));
#else
  (void)sg::abs(sg::einsum<"ij,kj">(z, z));
#endif
}

// case: a filter has as many bins as the spectrum
// error: multiply: to broadcast, extents must be equal or 1
// error: float[5] and float[8]
void filter_of_the_wrong_size(const sg::Tensor<float, 8>& x, const sg::ComplexWeight<float, 8>& filter) {
#ifdef MISTAKE
  (void)sg::fft::irfft(sg::fft::rfft(x) * filter);
#else
  (void)sg::fft::ifft(sg::fft::fft(x) * filter);
#endif
}

// case: a Jacobian is of real arrays
// error: jacobian: the function must take one real array and return one
void jacobian_of_a_spectrum(const sg::Tensor<float, 8>& x) {
#ifdef MISTAKE
  (void)sg::jacobian([](auto u) { return sg::fft::fft(u); }, x);
#else
  (void)sg::jacobian([](auto u) { return sg::view_as_real(sg::fft::fft(u)); }, x);
#endif
}
