#include "syntax.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <utility>

namespace {

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
}

/// Parses one line, by recursive descent.
class LineParser {
public:
  LineParser(const std::string &line, Program &program)
      : line_(line.substr(0, line.find('#'))), program_(program) {
    take();
  }

  void parse() {
    if (accept("size"))
      program_.size = integer();
    else if (accept("print"))
      program_.statements.push_back(print());
    else if (!token_.empty())
      program_.statements.push_back(assignment());
    expect("");
  }

private:
  /// Returns the current token, and reads the next.
  std::string take() {
    const size_t start = std::min(line_.find_first_not_of(" \t\r", end_), line_.size());
    end_ = start + 1;
    while (end_ < line_.size() && is_in_word(line_[start]) && is_in_word(line_[end_]))
      ++end_;
    return std::exchange(token_, line_.substr(start, end_ - start));
  }

  bool accept(const std::string &token) { return token_ == token && take() == token; }

  void expect(const std::string &token) {
    if (!accept(token))
      throw std::runtime_error("did not expect '" + token_ + "'");
  }

  bool at_number() const { return std::isdigit(static_cast<unsigned char>(token_[0])) != 0; }
  bool is_array(const std::string &name) const {
    return std::ranges::count(program_.arrays, name) != 0;
  }

  int64_t integer() {
    if (!at_number())
      throw std::runtime_error("expected a number");
    return std::stoll(take());
  }

  std::string array() {
    if (!is_array(token_))
      throw std::runtime_error("there is no array '" + token_ + "'");
    return take();
  }

  Statement print() {
    if (accept("sum"))
      return {Statement::Kind::PrintSum, array()};
    Statement statement{Statement::Kind::PrintElement, array()};
    expect("[");
    statement.index = integer();
    if (statement.index >= program_.size)
      throw std::runtime_error("the index is not below the size");
    expect("]");
    return statement;
  }

  Statement assignment() {
    Statement statement{Statement::Kind::Assign, take()};
    expect("=");
    statement.value = sum();
    if (!is_array(statement.array))
      program_.arrays.push_back(statement.array);
    return statement;
  }

  Expression sum() { return chain("+", "-", &LineParser::product); }
  Expression product() { return chain("*", "/", &LineParser::atom); }

  Expression chain(const char *one, const char *other, Expression (LineParser::*operand)()) {
    Expression left = (this->*operand)();
    while (token_ == one || token_ == other)
      left = {Expression::Kind::Operator, take(), {left, (this->*operand)()}};
    return left;
  }

  Expression atom() {
    if (accept("(")) {
      Expression inner = sum();
      expect(")");
      return inner;
    }
    if (at_number())
      return {Expression::Kind::Number, take()};
    if (token_ == "i")
      return {Expression::Kind::Index, take()};
    if (token_ == "sqrt" || token_ == "sin" || token_ == "cos" || token_ == "exp")
      return {Expression::Kind::Call, take(), {atom()}};
    return {Expression::Kind::Array, array()};
  }

  std::string line_;
  std::string token_;
  size_t end_ = 0;
  Program &program_;
};

} // namespace

Program parse(std::istream &source) {
  Program program;
  int number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    try {
      LineParser(line, program).parse();
    } catch (const std::exception &error) {
      throw std::runtime_error("line " + std::to_string(number) + ": " + error.what());
    }
  }
  return program;
}
