// tests/cli exchanges files with NumPy itself.
#include "flatrun/tensor_io.h"
#include "tests/support/files.h"

namespace flatrun::test {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& code, const std::string& shape, const std::string& data, char version = 1) {
  const std::string header = "{'descr': '" + code + "', 'fortran_order': True, 'shape': " + shape + ", }\n";
  const std::string length = static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

Tensor load(const std::string& content) { return load_tensor(write_file("array.npy", content)); }

}  // namespace

TEST_CASE("an archive keeps every dtype and shape, with bfloat16 widened") {
  NamedTensors tensors{{"a/scalar:0", f64({}, {0.1})}, {"empty", i32({2, 0}, {})}, {"x.npy", f32({1}, {kNan})}};
  for (const DType dtype : numeric_dtypes()) tensors[std::string(to_string(dtype))] = counting(dtype, {2, 3});
  save_tensors(scratch_path("all.npz"), tensors);
  const NamedTensors back = load_tensors(scratch_path("all.npz"));
  REQUIRE(back.size() == tensors.size());
  tensors["bfloat16"] = counting(DType::kFloat32, {2, 3});
  for (const auto& [name, expected] : tensors) check_equal(back.at(name), expected);

  save_tensors(scratch_path("none.npz"), {});
  CHECK(load_tensors(scratch_path("none.npz")).empty());
}

TEST_CASE("each header version, column-major order and big-endian numbers are read") {
  for (const char version : {'\1', '\2', '\3'}) {
    check_equal(load(npy(">i2", "(2L, 2L)", "\0\1\0\2\0\3\1\0"s, version)),
                tensor(DType::kInt16, {2, 2}, {1, 3, 2, 256}));
  }
}

TEST_CASE("a malformed array is refused") {
  check_error([] { load(npy("|u1", "(x,)", "")); }, "malformed shape", ErrorKind::kInvalidFile);
  check_error([] { load(npy("|u1", "(-1,)", "")); }, "negative dimension", ErrorKind::kInvalidFile);
  check_error([] { load(npy("<f8", "(4294967296, 4294967296)", "")); }, "too large", ErrorKind::kInvalidFile);
  check_error([] { load(npy("|O", "(1,)", "pickle")); }, "dtype '|O' is not supported", ErrorKind::kUnsupported);
  check_error([] { load(npy("|u1", "()", "a", 4)); }, "version 4", ErrorKind::kUnsupported);
}

TEST_CASE("every truncation of an array or an archive is refused") {
  const std::string array = npy("|u1", "(3,)", "abc");
  for (std::size_t size = 0; size < array.size(); ++size) {
    check_error([&] { load(array.substr(0, size)); }, "array.npy: ", ErrorKind::kInvalidFile);
  }
  save_tensors(scratch_path("whole.npz"), {{"x", load(array)}});
  const std::string archive = read_file(scratch_path("whole.npz"));
  for (std::size_t size = 0; size < archive.size(); ++size) {
    check_error([&] { load_tensors(write_file("cut.npz", archive.substr(0, size))); },
                "cut.npz: ", ErrorKind::kInvalidFile);
  }
}

TEST_CASE("an archive's checksums are verified") {
  save_tensors(scratch_path("whole.npz"), {{"x", load(npy("|u1", "(5,)", "abcde"))}});
  std::string archive = read_file(scratch_path("whole.npz"));
  archive.replace(archive.find("abcde"), 1, "z");
  check_error([&] { load_tensors(write_file("bad.npz", archive)); }, "array 'x': CRC error", ErrorKind::kInvalidFile);
}

TEST_CASE("strings are read from bytes and from UTF-32") {
  using Strings = std::vector<std::string>;
  check_equal(load(npy("|S2", "(2, 2)", "a\0bc\0\0\0d"s)), Tensor::of({2, 2}, Strings{"a", "", "bc", "\0d"s}));
  check_equal(load(npy(">U2", "()", "\0\0\0\xe9\0\x01\xf6\0"s)), Tensor::of({}, Strings{"é😀"}));
  check_error([] { load(npy("<U1", "()", "\xff\xff\xff\xff")); }, "not a Unicode character", ErrorKind::kInvalidFile);
  check_error([] { load(npy("|S0", "(9,)", "")); }, "string width", ErrorKind::kInvalidFile);
  check_error([] { load(npy("|S3", "(2,)", "abc")); }, "truncated", ErrorKind::kInvalidFile);
}

}  // namespace flatrun::test
