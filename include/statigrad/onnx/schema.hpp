#pragma once

#include <cstdint>

#include <protozero/types.hpp>

#include <statigrad/io/stored_array.hpp>

// The numbers of onnx.proto: a namespace for each message, with those of its fields that are read or written here.
namespace statigrad::detail::onnx {

using Field = protozero::pbf_tag_type;

namespace model_proto {
enum : Field { ir_version = 1, producer_name = 2, graph = 7, opset_import = 8, functions = 25 };
}
namespace opset_proto {
enum : Field { domain = 1, version = 2 };
}
namespace graph_proto {
enum : Field { node = 1, name = 2, initializer = 5, input = 11, output = 12, value_info = 13 };
}
namespace function_proto {
enum : Field { name = 1, input = 4, output = 5, node = 7, domain = 10, attribute_proto = 11, overload = 13 };
}
namespace node_proto {
enum : Field {
  input = 1,
  output = 2,
  name = 3,
  op_type = 4,
  attribute = 5,
  domain = 7,
  overload = 8,
  metadata_props = 9
};
}
namespace attribute_proto {
enum : Field {
  name = 1,
  f = 2,
  i = 3,
  s = 4,
  t = 5,
  g = 6,
  floats = 7,
  ints = 8,
  strings = 9,
  type = 20,
  ref_attr_name = 21
};
enum Type : std::int32_t { of_int = 2, of_string = 3, of_tensor = 4, of_graph = 5, of_ints = 7 };
}  // namespace attribute_proto
namespace tensor_proto {
enum : Field {
  dims = 1,
  data_type = 2,
  float_data = 4,
  int32_data = 5,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  uint64_data = 11,
  external_data = 13,
  data_location = 14
};
}
namespace value_info_proto {
enum : Field { name = 1, type = 2, metadata_props = 4 };
}
namespace type_proto {
enum : Field { tensor_type = 1, elem_type = 1, shape = 2, dim = 1, dim_value = 1, dim_param = 2 };
}
namespace entry_proto {
enum : Field { key = 1, value = 2 };
}

struct ElementType {
  const char* name;
  io::StoredType stored;
};

/// By the number of TensorProto.DataType.
inline constexpr ElementType element_types[] = {{"an undefined type", {}},
                                                {"float", {io::StoredType::Kind::real, 4}},
                                                {"uint8", {io::StoredType::Kind::natural, 1}},
                                                {"int8", {io::StoredType::Kind::integer, 1}},
                                                {"uint16", {io::StoredType::Kind::natural, 2}},
                                                {"int16", {io::StoredType::Kind::integer, 2}},
                                                {"int32", {io::StoredType::Kind::integer, 4}},
                                                {"int64", {io::StoredType::Kind::integer, 8}},
                                                {"string", {}},
                                                {"bool", {io::StoredType::Kind::boolean, 1}},
                                                {"float16", {io::StoredType::Kind::real, 2}},
                                                {"double", {io::StoredType::Kind::real, 8}},
                                                {"uint32", {io::StoredType::Kind::natural, 4}},
                                                {"uint64", {io::StoredType::Kind::natural, 8}},
                                                {"complex64", {}},
                                                {"complex128", {}},
                                                {"bfloat16", {io::StoredType::Kind::bfloat, 2}}};

inline ElementType element_type(Index code) {
  return code >= 0 && code < std::ssize(element_types) ? element_types[code]
                                                       : ElementType{"a type of 8 bits or fewer", {}};
}

inline Index code_of(DType dtype) {
  Index code = 0;
  while (element_types[code].stored != io::stored_type(dtype)) ++code;
  return code;
}

}  // namespace statigrad::detail::onnx
