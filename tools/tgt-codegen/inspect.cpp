#include "inspect.h"

#include "files.h"
#include "listing.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace libtarget::tool {
namespace {

using namespace llvm;

// The file's own words are among the fields, so any may be missing or of another type.

const json::Value *field(const json::Value &record, StringRef key) {
  return record.getAsObject() != nullptr ? record.getAsObject()->get(key) : nullptr;
}

std::string text(const json::Value &record, StringRef key) {
  const json::Value *value = field(record, key);
  if (value == nullptr)
    return {};
  return value->getAsString() ? value->getAsString()->str() : formatv("{0}", *value).str();
}

json::Array list(const json::Value &record, StringRef key) {
  const json::Value *value = field(record, key);
  return value != nullptr && value->getAsArray() != nullptr ? *value->getAsArray() : json::Array();
}

void print_parameter(raw_ostream &out, const json::Value &parameter) {
  const std::string name = text(parameter, "name");
  const std::string size = text(parameter, "size");
  out << (name.empty() ? "" : name + ": ");
  if (text(parameter, "kind") == "value")
    out << size << "-byte value";
  else
    out << "buffer" << (size == "0" ? "" : " of " + size + "+ bytes") << " aligned to "
        << text(parameter, "alignment");
}

void print_interface(raw_ostream &out, const json::Value &image) {
  for (const json::Value &kernel : list(image, "kernels")) {
    out << "    kernel " << text(kernel, "name");
    if (field(kernel, "parameters") != nullptr) {
      out << "(";
      interleaveComma(list(kernel, "parameters"), out,
                      [&](const auto &item) { print_parameter(out, item); });
      out << ")";
    }
    out << "\n";
  }
  for (const json::Value &global : list(image, "globals"))
    out << "    global " << text(global, "name") << ": " << text(global, "size") << " bytes\n";
}

void print_image(raw_ostream &out, const json::Value &image) {
  const std::string architecture = text(image, "architecture");
  out << "  " << (architecture.empty() ? text(image, "triple") : architecture) << ", "
      << text(image, "format") << ", " << text(image, "bytes")
      << " bytes: " << text(image, "problem");
  if (const json::Array devices = list(image, "devices"); !devices.empty()) {
    out << (devices.size() == 1 ? "runs on device " : "runs on devices ");
    interleaveComma(devices, out);
  }
  out << "\n";
}

/// Images that follow one another with the same kernels share one list of them.
void print_file(raw_ostream &out, const json::Value &file) {
  const json::Array images = list(file, "images");
  out << text(file, "file") << (images.empty() ? ": no images\n" : ":\n");
  for (size_t index = 0; index < images.size(); ++index) {
    print_image(out, images[index]);
    if (index + 1 == images.size() ||
        list(images[index], "kernels") != list(images[index + 1], "kernels"))
      print_interface(out, images[index]);
  }
}

} // namespace

void inspect(const std::vector<std::string> &paths, bool as_json) {
  json::Array files;
  for (const std::string &path : paths)
    files.push_back(json::Object{{"file", json::fixUTF8(path)}, {"images", list_images(path)}});
  std::string report;
  raw_string_ostream out(report);
  if (as_json)
    out << formatv("{0:2}\n", json::Value(json::Object{{"files", std::move(files)}}));
  else
    for (const json::Value &file : files)
      print_file(out, file);
  write_file("-", report);
}

} // namespace libtarget::tool
