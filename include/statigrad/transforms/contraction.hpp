#pragma once

#include <statigrad/graph/rewriting.hpp>
#include <statigrad/transforms/rowwise.hpp>

// A contraction keeps one number of each row: it takes a column, a sum, or a product with a vector. Taken of a linear
// map's result it is <L x, t> = <x, L' t>, so it can move back through the map. That pays where the graph has L' t
// already. In v' H v, L is the second backward sweep, and L' t are the tangents that were needed to start it.
namespace statigrad::detail::ir {

/// Inputs: a product, and its factors. The gradient of each is a product of the others that shares no node with the
/// rest, so it is computed in the loop that reads it, and no partial product is stored.
template <class = void>
struct Monomial {
  static constexpr const char* name = "monomial";
  static constexpr Form form = Form::alias;

  struct Times {
    static constexpr const char* name = "multiply";
    static constexpr Form form = Form::pointwise;
    using Attributes = Serial;

    static auto apply(auto /*math*/, auto a, auto b) { return a * b; }
    static constexpr Value derive(const Derivation& d, int input) { return Pointwise<Multiply>::derive(d, input); }
  };

  static constexpr Value times(Value a, Value b, const Dims& dims) {
    return record<Times>(dims, {a.node, b.node}, {a.graph().nodes.size});
  }

  static constexpr Value of(const Inputs& factors, const Dims& dims) {
    Inputs inputs{factors[0]};
    for (int i = 1; i < factors.size; ++i) inputs[0] = times({inputs[0]}, {factors[i]}, dims).node;
    for (Node* factor : factors) inputs.push(factor);
    return record<Monomial>(dims, inputs);
  }

  /// A repeated factor gets its whole gradient where it first stands.
  static constexpr Value derive(const Derivation& d, int input) {
    if (input == 0) return {};
    Value others;
    int power = 1;
    for (int i = 1; i < d.node.inputs.size; ++i) {
      if (i == input) continue;
      if (d.input[i].node->id == d.input[input].node->id) {
        if (i < input) return {};
        ++power;
      }
      others = others ? times(others, d.input[i], d.output.dims()) : d.input[i];
    }
    return sum_to(times(others, d.gradient * power, d.output.dims()), d.input[input].dims());
  }
};

/// Moves one contraction back as far as the directions are nodes that the graph had before.
template <class = void>
class ContractionSweep {
 public:
  /// Scaling the numbers that a contraction keeps gives a contraction again.
  static constexpr bool is_one_at(const Node* node) {
    if (node->dims->size == 0) return false;
    if (is<MatMul>(node)) return is_one((*node->dims)[-1]);
    if (is<Strided>(node) || is<Sum>(node)) return is_one((*node->dims)[-1]);
    return is_scaling(node) && is_one_at(node->inputs.items[0]);
  }

  /// `is_direction` has an entry for each node that the graph had, and learns which of them have served as directions.
  constexpr ContractionSweep(Node* start, List<bool>& is_direction)
      : start_(start), rows_(product(*start->dims)), is_direction_(is_direction), last_edge_(start->id) {
    pass(start, full_like({start}, 1));
    for (int id = start->id - 1; id >= lowest_; --id) {
      if (last_edge_.items[id] > 0) pass(start->graph->nodes.items[id], sum_of_directions(id));
    }
  }

  /// The same value without the products that have been passed, or no Value if there are none.
  [[nodiscard]] constexpr Value moved() const {
    List<bool> spares_product(start_->id + 1);
    for (int i = edges_.size - 1; i >= 0; --i) {
      const Edge& edge = edges_[i];
      if (spares_product[edge.to->id] || (is<MatMul>(edge.from) && edge.from->id != start_->id))
        spares_product[edge.from->id] = true;
    }
    Value total;
    Value alike;  // Terms of one shape are added before their rows are.
    for (const Edge& edge : edges_) {
      if (!spares_product[edge.from->id] || spares_product[edge.to->id]) continue;
      const Value term = term_of({edge.to}, {edge.direction});
      if (alike && alike.dims() != term.dims()) total = plus(total, row_sums(std::exchange(alike, {})));
      alike = plus(alike, term);
    }
    return alike ? plus(total, row_sums(alike)) : Value{};
  }

 private:
  struct Edge {
    Node* from = nullptr;
    Node* to = nullptr;
    Node* direction = nullptr;
    int previous = 0;  ///< 1 + the position of the edge before it to the same node, or 0.
  };

  static constexpr bool is_scaling(const Node* node) {
    return is<Pointwise<Multiply>>(node) || is<Pointwise<Divide>>(node);
  }

  static constexpr Value plus(Value a, Value b) { return a ? record<GradientSum>(a.dims(), {a.node, b.node}) : b; }

  /// How many axes of the shape make the rows, or -1.
  [[nodiscard]] constexpr int row_axes(const Dims& dims) const {
    for (int count = 0; count <= dims.size; ++count) {
      if (product(dims, 0, count) == rows_) return count;
    }
    return -1;
  }

  [[nodiscard]] constexpr Value row_sums(Value x) const {
    return reshape(reduce<Sum>(x, all_axes(x.rank()) & ~all_axes(row_axes(x.dims()))), *start_->dims);
  }

  [[nodiscard]] constexpr bool is_known(Value direction) const { return direction.node->id < is_direction_.size; }

  /// The direction for an input in which the node is linear, or no Value if the rows do not pass.
  [[nodiscard]] constexpr Value transposed(Node* node, int input, Value along) const {
    const bool passes = is<Reshape>(node) ? row_axes(*node->inputs[0]->dims) >= 0
                                          : keeps_leading_axes(*node, input, row_axes(*node->dims));
    if (!passes) return {};
    Derivation derivation{*node, along, {node}, {}};
    for (int i = 0; i < node->inputs.size; ++i) derivation.input[i] = {node->inputs[i]};
    return node->kind->derive(derivation, input);
  }

  constexpr void pass(Node* node, Value along) {
    if (!Rewriting<>::is_replaceable(node)) return;
    if (is<GradientSum>(node) || is<Pointwise<Add>>(node) || is<Pointwise<Subtract>>(node)) {
      const Value directions[] = {transposed(node, 0, along), transposed(node, 1, along)};
      for (int i = 0; i < 2 && directions[0] && directions[1]; ++i) give(node, i, directions[i]);
    } else if (is<Reshape>(node) || is<Permute>(node) || is<Broadcast>(node) || is<Strided>(node) || is<Embed>(node) ||
               is<Sum>(node) || is<Pointwise<Negate>>(node)) {
      if (const Value direction = transposed(node, 0, along)) give(node, 0, direction);
    } else {
      // A new direction would be work, and might multiply a zero by an infinity that the contraction leaves out.
      // Where both factors would do, the newer one has the longer way to go.
      const bool is_last_newer = node->inputs.size > 1 && node->inputs[-1]->id > node->inputs[0]->id;
      for (int k = 0; k < node->inputs.size; ++k) {
        const int i = is_last_newer ? node->inputs.size - 1 - k : k;
        const Value direction = is_linear_in(node, i) ? transposed(node, i, along) : Value{};
        if (direction && is_known(direction)) return give(node, i, direction);
      }
    }
  }

  static constexpr bool is_linear_in(const Node* node, int input) {
    if (is<Pointwise<Where>>(node))
      return input > 0 && is_constant({node->inputs[3 - input]}) && node->inputs[3 - input]->number == 0;
    return is<MatMul>(node) || is<Pointwise<Multiply>>(node) || (input == 0 && is<Pointwise<Divide>>(node));
  }

  constexpr void give(Node* node, int input, Value direction) {
    Node* to = node->inputs[input];
    edges_.push({node, to, direction.node, last_edge_[to->id]});
    if (is_known(direction)) is_direction_[direction.node->id] = true;
    last_edge_[to->id] = edges_.size;
    if (to->id < lowest_) lowest_ = to->id;
  }

  /// Adds what a node has been given, in the order in which the graph has added it before, if there is one.
  [[nodiscard]] constexpr Value sum_of_directions(int id) const {
    Values terms;
    for (int edge = last_edge_[id]; edge > 0; edge = edges_[edge - 1].previous)
      terms.push({edges_[edge - 1].direction});
    for (; terms.size > 1; --terms.size) {
      int first = 0;
      int second = 1;
      for (int i = 0; i < terms.size; ++i) {
        for (int j = 0; j < terms.size; ++j) {
          if (i == j || !has_sum(terms[i].node, terms[j].node)) continue;
          first = i;
          second = j;
        }
      }
      terms[first] = plus(terms[first], terms[second]);
      terms[second] = terms[terms.size - 1];
    }
    return terms[0];
  }

  [[nodiscard]] constexpr bool has_sum(const Node* a, const Node* b) const {
    for (Node* user = (a->id > b->id ? a : b)->last_user; user != nullptr; user = user->previous_user) {
      if (is<GradientSum>(user) && is_known({user}) && user->inputs[0]->id == a->id && user->inputs[1]->id == b->id)
        return true;
    }
    return false;
  }

  /// Adds the factors of `x`, down to this depth, while there is room. They stay in the order of their age, so that
  /// products for several directions begin alike.
  static constexpr void add_factors(Node* x, int depth, Inputs& factors, double& coefficient) {
    const bool opens = depth > 0 && Rewriting<>::is_replaceable(x);
    if (is_constant({x})) {
      coefficient *= x->number;
    } else if (opens && is<Pointwise<Negate>>(x)) {
      add_factors(x->inputs[0], depth, factors, coefficient = -coefficient);
    } else if (opens && is<GradientSum>(x) && x->inputs[0]->id == x->inputs[1]->id) {
      add_factors(x->inputs[0], depth, factors, coefficient *= 2);
    } else if (opens && is<Pointwise<Multiply>>(x)) {
      add_factors(x->inputs[0], depth - 1, factors, coefficient);
      add_factors(x->inputs[1], depth > 2 ? 1 : 0, factors, coefficient);
    } else {
      factors.push(x);
      for (int i = factors.size - 1; i > 0 && factors[i - 1]->id > x->id; --i) std::swap(factors[i - 1], factors[i]);
    }
  }

  /// Where the direction is zero outside a part, so that the value may hold anything there, only that part is taken.
  [[nodiscard]] constexpr Value term_of(Value value, Value direction) const {
    Inputs factors;
    double coefficient = 1;
    add_factors(value.node, 3, factors, coefficient);
    add_factors(direction.node, factors.size < max_inputs - 3 ? 1 : 0, factors, coefficient);
    Inputs all;
    if (coefficient != 1 || factors.size < 2) all.push(number(value, coefficient).node);
    for (Node* factor : factors) all.push(factor);
    const Value term = all.size < 2 || all.size >= max_inputs ? value * direction : Monomial<>::of(all, value.dims());
    const Node* source = direction.node;
    while (is_scaling(source)) source = source->inputs[0];
    if (!is<Embed>(source) || *source->dims != term.dims() || attributes_of<Embed>(*source).overlapping() != 0 ||
        !keeps_leading_axes(*source, 0, row_axes(term.dims())))
      return term;
    return strided(term, *source->inputs[0]->dims, attributes_of<Embed>(*source));
  }

  Node* start_;
  Extent rows_;
  List<bool>& is_direction_;
  List<int> last_edge_;
  List<Edge> edges_;
  int lowest_ = start_->id;
};

/// Moves those contractions back with which the program does the least work.
template <class Unused = void>
class ContractionChoice {
 public:
  constexpr ContractionChoice(Graph& graph, Rewriting<Unused>& rewriting) : graph_(graph), roots_(rewriting.roots()) {
    const List<int> uses = count_uses(graph, roots_);
    List<bool> is_direction(uses.size);
    for (int id = 0; id < uses.size; ++id) {
      Node* node = graph.nodes.items[id];
      if (uses.items[id] == 0 || !ContractionSweep<Unused>::is_one_at(node)) continue;
      const Value moved =
          rewriting.in_place_of(node, [&] { return ContractionSweep<Unused>(node, is_direction).moved(); });
      if (moved) moves_.push({node, moved.node});
    }
    if (moves_.size == 0) return;

    // A sweep is spared only once all its contractions have moved, so the search starts from all of them. A direction
    // stays, or two contractions might come to need each other.
    List<Node*> chosen(graph.nodes.size);
    const double before = work_with(chosen);
    for (const Move& move : moves_) chosen[move.from->id] = is_direction[move.from->id] ? nullptr : move.to;
    double least = work_with(chosen);
    for (const Move& move : moves_) {
      Node* tried = std::exchange(chosen[move.from->id], nullptr);
      if (const double work = work_with(chosen); work <= least) {
        least = work;
      } else {
        chosen[move.from->id] = tried;
      }
    }
    for (const Move& move : moves_) {
      if (least < before && chosen[move.from->id] != nullptr) rewriting.replace(move.from, {move.to});
    }
  }

 private:
  struct Move {
    Node* from = nullptr;
    Node* to = nullptr;
  };

  static constexpr double size_of(Extent extent) {
    constexpr double typical_extent = 256;
    return static_cast<double>(extent.factor) * (extent.is_static() ? 1 : typical_extent);
  }

  /// In multiply-adds of a product, each of which is quicker than an op of a loop.
  [[nodiscard]] constexpr double work_with(const List<Node*>& replacements) const {
    constexpr double pointwise_work = 2;
    double work = 0;
    List<bool> is_seen(graph_.nodes.size);
    List<Node*> pending = roots_;
    while (pending.size > 0) {
      const Node* node = pending.items[--pending.size];
      if (is_seen.items[node->id]) continue;
      is_seen.items[node->id] = true;
      if (replacements.items[node->id] != nullptr) {
        pending.push(replacements.items[node->id]);
        continue;
      }
      for (int i = 0; i < node->inputs.size; ++i) pending.push(node->inputs.items[i]);
      if (node->kind->form == Form::pointwise) work += size_of(product(*node->dims)) * pointwise_work;
      if (node->kind->form == Form::kernel && is<MatMul>(node))
        work += size_of(product(*node->dims)) * size_of((*node->inputs[0]->dims)[-1]);
    }
    return work;
  }

  Graph& graph_;
  List<Node*> roots_;
  List<Move> moves_;
};

}  // namespace statigrad::detail::ir
