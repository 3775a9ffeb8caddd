// A small language in which every variable is an array, all of one length:
//
//   size 1000          # The length.
//   x = i / 10         # Each element is computed on the device; i is its index.
//   y = sqrt(x) + 1
//   print y[40]
//   print sum y
#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

struct Expression {
  enum class Kind { Number, Index, Array, Call, Operator };

  Kind kind;
  std::string text; ///< The number, name or operator, as it was written.
  std::vector<Expression> operands;
};

struct Statement {
  enum class Kind { Assign, PrintElement, PrintSum };

  Kind kind;
  std::string array;
  Expression value{}; ///< Of an assignment.
  int64_t index = 0;  ///< Of the element to print.
};

struct Program {
  int64_t size = 0;
  std::vector<std::string> arrays;
  std::vector<Statement> statements;
};

/// Throws a std::runtime_error that names the line.
Program parse(std::istream &source);
