#include <statigrad/io/csv.hpp>
#include <statigrad/io/npy.hpp>

namespace sg = statigrad;

// case: a table has two axes
// error: load_csv: a table has rank 2
void table_of_rank_one() {
#ifdef MISTAKE
  (void)sg::load_csv<sg::Tensor<float, sg::dynamic>>("x.csv");
#else
  (void)sg::load_csv<sg::Tensor<float, sg::dynamic, 1>>("x.csv");
#endif
}

// case: a loader takes a tensor's type, not an element's
// error: a file is loaded as a statigrad::Tensor
void element_type_for_tensor_type() {
#ifdef MISTAKE
  (void)sg::load_npy<float>("x.npy");
#else
  (void)sg::load_npy<sg::Tensor<float>>("x.npy");
#endif
}
