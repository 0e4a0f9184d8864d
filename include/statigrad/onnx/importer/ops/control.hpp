#pragma once

#include <functional>
#include <limits>
#include <string>
#include <utility>

#include <statigrad/onnx/importer/operation.hpp>

// Branches and loops, whose bodies become lambdas.
namespace statigrad::detail::onnx::importer {

inline std::string tuple_of(Index count, Index first = 0) {
  return joined("std::make_tuple(", holes(count, first), ")");
}

/// The arrays of a tuple, which `code` takes out of $0, with the types of these.
inline Values unpacked(Value tuple, const std::string& code, const Values& like, const Sizes& in_front = {}) {
  Values parts;
  for (const Value each : like)
    parts.push_back(
        taken_from(tuple, joined("std::get<", parts.count(), ">(", code, ")"), each.dtype(), in_front + each.shape()));
  return parts;
}

/// The body whose results `record(arguments)` gives. Its own text is left to the caller.
inline Body lambda(Program& program, const Several<std::string>& names,
                   const std::function<Values(const Values&)>& record) {
  struct Restorer {
    Program& program;
    Body* outer;
    Values inputs;
    ~Restorer() {
      program.body = outer;
      program.node_inputs = std::move(inputs);
    }
  };
  Body body;
  const Restorer restorer{program, std::exchange(program.body, &body), program.node_inputs};
  for (const std::string& name : names) body.arguments.emplace_back(program.value(DType::boolean, {}))->name = name;
  for (const Value result : record(body.arguments)) body.results.push_back(spelled(result));
  return body;
}

inline void require_alike(const Values& a, const Values& b) {
  if (a.count() > b.count()) fail("its body gives too few results");
  for (Index i = 0; i < a.count(); ++i) {
    require_same_type(a[i], b[i]);
    if (a[i].rank() != b[i].rank()) fail("a value's rank would depend on data");
    for (Index axis = 0; axis < a[i].rank(); ++axis) {
      if (a[i][axis].is_at_least(b[i][axis] + 1) || b[i][axis].is_at_least(a[i][axis] + 1))
        fail("a value's shape would depend on data, or change from step to step");
      a[i].program().equal(a[i][axis], b[i][axis]);
    }
  }
}

/// `step(carries, rows)` gives the next carries and then the outputs. The result is the last carries and the stacks.
inline Values scan(const Values& first, const Values& inputs,
                   const std::function<Values(const Values&, const Values&)>& step) {
  Program& program = inputs[0].program();
  Size length = inputs[0][0];
  Values rows;
  for (const Value input : inputs) {
    length = program.equal(length, input[0]);
    rows.push_back(program.value(input.dtype(), input.shape().part(1)));
  }
  Body body = lambda(program, {"state", "step"}, [&](const Values& given) {
    const Values carries = unpacked(given[0], "$0", first);
    return step(carries, unpacked(given[1], "$0", rows));
  });
  require_alike(first, body.results);
  const Values outputs = body.results.part(first.count());
  body.result =
      joined("std::make_tuple(", tuple_of(first.count()), ", ", tuple_of(outputs.count(), first.count()), ")");
  const std::string code =
      joined("sg::scan(#0, ", tuple_of(first.count()), ", ", tuple_of(inputs.count(), first.count()), ")");
  const Value both =
      emit({.op = "scanned", .text = code, .inputs = first + inputs, .bodies = {body}}, DType::boolean, {});
  const Values last = unpacked(both, "std::get<0>($0)", first);
  return last + unpacked(both, "std::get<1>($0)", outputs, {length});
}

inline Values scan_as_told(Operation& op) {
  if (op.opset < 9) fail("its form before opset 9 is not supported");
  const Index count = op.integer("num_scan_inputs");
  if (count < 1 || count > op.inputs.count()) fail("its num_scan_inputs is out of range");
  const Values first = op.inputs.part(0, op.inputs.count() - count);
  const auto setting = [&](Name name, Index i) { return op.find(name) != nullptr ? op.integers(name)[i] : 0; };
  Values inputs;
  for (Index i = 0; i < count; ++i) {
    const Value x = op[first.count() + i];
    const Index axis = x.axis(setting("scan_input_axes", i));
    const Value steps = permute(x, Integers{axis} + counting(0, axis) + counting(axis + 1, x.rank()));
    inputs.push_back(setting("scan_input_directions", i) != 0 ? flip(steps, 0) : steps);
  }
  Values results = scan(first, inputs, [&](const Values& carries, const Values& rows) {
    return op.translate(op.graph("body"), carries + rows);
  });
  for (Index i = 0; first.count() + i < results.count(); ++i) {
    Value& y = results[first.count() + i];
    const Index axis = y.axis(setting("scan_output_axes", i));
    y = permute(setting("scan_output_directions", i) != 0 ? flip(y, 0) : y,
                counting(1, axis + 1) + Integers{0} + counting(axis + 1, y.rank()));
  }
  return results;
}

/// A Loop that may stop early. Its carries are the iteration, the condition, and the graph's own.
inline Values while_loop(Operation& op) {
  Program& program = op.program;
  const Value holds = op.optional(1) ? reshape(op[1], {}) : full(program, DType::boolean, {}, 1);
  const Values first = Values{size_value(program, 0), holds} + op.inputs.part(2);
  Body test = lambda(program, {"state"}, [&](const Values& given) {
    const Values carries = unpacked(given[0], "$0", first);
    return Values{op.optional(0) ? carries[1] & less(carries[0], reshape(op[0], {})) : carries[1]};
  });
  Body body = lambda(program, {"state"}, [&](const Values& given) {
    const Values carries = unpacked(given[0], "$0", first);
    const Values next = op.translate(op.graph("body"), carries);
    return Values{carries[0] + 1, op.optional(1) ? reshape(next[0], {}) : carries[1]} + next.part(1);
  });
  if (body.results.count() > first.count()) fail("the length of its scan outputs depends on data");
  require_alike(first, body.results);
  test.result = "$0";
  body.result = tuple_of(first.count());
  const std::string code = joined("sg::while_loop(#0, #1, ", tuple_of(first.count()), ")");
  return unpacked(emit({.op = "looped", .text = code, .inputs = first, .bodies = {test, body}}, DType::boolean, {}),
                  "$0", first)
      .part(2);
}

inline Values loop(Operation& op) {
  if (!op.optional(0) || !op[0]->known || (op.optional(1) && uniform_of(op[1]) != 1)) return while_loop(op);
  const Size count = maximum(sizes_of(op[0])[0], 0);
  if (count.is_static() && count.value() > std::numeric_limits<int>::max()) return while_loop(op);
  bool may_stop = false;
  const Values results =
      scan(op.inputs.part(2), {arange(op.program, count)}, [&](const Values& carries, const Values& rows) {
        const Values next =
            op.translate(op.graph("body"), Values{rows[0], full(op.program, DType::boolean, {}, 1)} + carries);
        may_stop = op.optional(1) && uniform_of(next[0]) != 1;
        return next.part(1);
      });
  return may_stop ? while_loop(op) : results;
}

inline Values branch(Operation& op) {
  const Graph& yes = op.graph("then_branch");
  const Graph& no = op.graph("else_branch");
  if (const std::optional<double> holds = uniform_of(op[0])) return op.translate(*holds != 0 ? yes : no, {});
  std::vector<Body> bodies;
  for (const Graph* graph : {&yes, &no}) {
    bodies.push_back(
        lambda(op.program, {"condition"}, [&](const Values& /*given*/) { return op.translate(*graph, {}); }));
    bodies.back().result = tuple_of(bodies.back().results.count());
  }
  const Values& results = bodies[0].results;
  require_alike(results, bodies[1].results);
  require_alike(bodies[1].results, results);
  return unpacked(emit({.op = "branched", .text = "sg::cond($0, #0, #1, $0)", .inputs = {op[0]}, .bodies = bodies},
                       DType::boolean, {}),
                  "$0", results);
}

inline Rules control_rules() { return {{"If", branch}, {"Loop", loop}, {"Scan", scan_as_told}}; }

}  // namespace statigrad::detail::onnx::importer
