#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <boost/crc.hpp>
#include <protozero/pbf_writer.hpp>

#include <statigrad/io/bytes.hpp>
#include <statigrad/io/encoding.hpp>
#include <statigrad/io/message.hpp>
#include <statigrad/io/output.hpp>
#include <statigrad/optim/logging.hpp>

namespace statigrad {
namespace detail::tensorboard {

// The fields of event.proto and summary.proto.
namespace event {
enum : protozero::pbf_tag_type { wall_time = 1, step = 2, file_version = 3, summary = 5 };
}
namespace summary {
enum : protozero::pbf_tag_type { value = 1, tag = 1, simple_value = 2 };
}

/// CRC-32C, masked as TFRecord has it.
inline std::uint32_t checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xa282ead8;
}

class EventFile {
 public:
  explicit EventFile(const std::filesystem::path& folder)
      : path_(new_path(folder)),
        file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666)) {
    if (!file_.is_open()) io::concerning(path_, [] { io::fail_to("create"); });
    append([](protozero::pbf_writer& fields) { fields.add_string(event::file_version, "brain.Event:2"); });
  }

  /// A record is one write, so a reader sees it at once, and threads need no lock.
  void append(const auto& add_fields) const {
    std::string message;
    protozero::pbf_writer fields(message);
    fields.add_double(event::wall_time, now());
    add_fields(fields);
    std::string record;
    io::append_little_endian(record, message.size(), 8);
    io::append_little_endian(record, checksum(record), 4);
    record += message;
    io::append_little_endian(record, checksum(message), 4);
    io::concerning(path_, [&] { io::write_pieces(file_, {record}); });
  }

 private:
  static double now() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  }

  /// TensorBoard reads the files of a folder in the order of their names.
  static std::string new_path(const std::filesystem::path& folder) {
    static std::atomic<int> writers = 0;
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) fail(folder.native(), ": cannot create the folder: ", error.message());
    std::string path = folder / "events.out.tfevents.";
    append_all(path, {static_cast<Index>(now()), ".statigrad.", Index{::getpid()}, ".", writers++});
    return path;
  }

  std::string path_;
  io::Descriptor file_;
};

}  // namespace detail::tensorboard

/// Writes scalars to a new file in a folder, for TensorBoard. Copies share the file. As the callback of `LogWeights`,
/// it logs the figures of each weight and gradient.
class SummaryWriter {
 public:
  explicit SummaryWriter(const std::filesystem::path& folder)
      : file_(std::make_shared<const detail::tensorboard::EventFile>(folder)) {}

  /// The value is stored as a float.
  void add_scalar(std::string_view tag, double value, Index step) const {
    using namespace detail::tensorboard;
    detail::io::concerning("add_scalar", [&] { detail::io::check_utf8(tag); });
    file_->append([&](protozero::pbf_writer& fields) {
      fields.add_int64(event::step, step);
      protozero::pbf_writer values(fields, event::summary);
      protozero::pbf_writer scalar(values, summary::value);
      scalar.add_string(summary::tag, tag.data(), tag.size());
      scalar.add_float(summary::simple_value, static_cast<float>(value));
    });
  }

  /// The tags are like "gradient_norm/layers.0.weight".
  void operator()(const WeightReport& report) const {
    for (const auto& [array, figures] : {std::pair{"weight_", report.weight}, {"gradient_", report.gradient}}) {
      for (const auto& [figure, value] : {std::pair{"mean/", figures.mean},
                                          {"deviation/", figures.deviation},
                                          {"min/", figures.min},
                                          {"max/", figures.max},
                                          {"norm/", figures.norm}})
        add_scalar(std::string(array).append(figure).append(report.name), value, report.step);
    }
  }

 private:
  std::shared_ptr<const detail::tensorboard::EventFile> file_;
};

}  // namespace statigrad
