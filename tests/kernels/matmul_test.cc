// The product with packed weights against the plain one, on every instruction set.
#include <catch2/generators/catch_generators.hpp>

#include "runtime/plan/plan.h"
#include "tests/support/cpu.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

void check_matmul(Random& random, Int rows, Int depth, Int columns, int threads) {
  const MatMul matmul{.transpose_b = random.coin(), .scale = random.coin() ? 1 : -0.75};
  const Shape weights = matmul.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
  CAPTURE(rows, depth, columns, threads, matmul.transpose_b, matmul.scale);
  CHECK(check_layer(random, matmul, {rows, depth}, weights, {threads}).ran_simd("matmul"));
}

}  // namespace

TEST_CASE("matmul agrees for every remainder of rows and columns") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(1);
  for (Int rows = 1; rows <= 13; ++rows) {
    for (Int columns = 1; columns <= 66; ++columns) check_matmul(random, rows, random.integer(1, 20), columns, 1);
  }
}

TEST_CASE("a sum that takes several passes gets its scale and its epilogue once") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(2);
  for (const Int depth : {512, 513, 1024, 1100}) {
    for (const Int rows : {1, 6, 7, 20, 31}) check_matmul(random, rows, depth, random.integer(1, 80), 2);
  }
}

TEST_CASE("matmul agrees when threads share out rows, panels or both") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(3);
  for (const int threads : {2, 3, 4, 7}) {
    check_matmul(random, 500, 40, 9, threads);
    check_matmul(random, 2, 200, 700, threads);
    check_matmul(random, 13, 600, 30, threads);  // one of three shares of these rows is empty
    check_matmul(random, 12, 200, 250, threads);
  }
}

TEST_CASE("weights that do not stay in cache meet the rows in tall blocks") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(4);
  check_matmul(random, 250, 100, 1400, 1);
}

TEST_CASE("batches of rows share one matrix, and batches of matrices are declined") {
  Random random(5);
  CHECK(check_layer(random, MatMul{}, {2, 3, 5, 7}, {7, 9}).ran_simd("matmul"));
  CHECK(check_layer(random, MatMul{}, {5, 7}, {1, 1, 7, 9}).ran_simd("matmul"));
  CHECK_FALSE(check_layer(random, MatMul{}, {2, 5, 7}, {2, 7, 9}).ran_simd("matmul"));
  CHECK_FALSE(check_layer(random, MatMul{.transpose_a = true}, {7, 7}, {7, 9}).ran_simd("matmul"));
  CHECK_FALSE(check_layer(random, MatMul{}, {5, 7}, {7, 9}, {.constant_weights = false}).ran_simd("matmul"));
}

TEST_CASE("plans for different row counts share one packed weight") {
  const ConstantPtr weights = make_constant(Random(6).f32({1024, 1024}));
  const runtime::Backend backend({.threads = 2, .memory_limit = 7 << 20});  // room for one copy
  const auto plan_for = [&](Int rows, const MatMul& matmul) {
    Program program(backend.evaluator(), Folding::kWeights);
    program.outputs = {emit(matmul, {program.input({DType::kFloat32, {rows, 1024}}), program.constant(weights)})};
    return compile(program, backend);
  };
  std::vector<runtime::Plan> plans;
  for (const Int rows : {1, 6, 7, 128, 1000}) REQUIRE_NOTHROW(plans.push_back(plan_for(rows, {})));
  CHECK_THROWS_AS(plan_for(1, {.transpose_b = true}), Error);
}

}  // namespace flatrun::test
