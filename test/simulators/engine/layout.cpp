#include "engine/layout.h"

#include "device/failure.h"
#include "engine/addresses.h"

#include <cstring>

namespace gpusim {
namespace {

[[noreturn]] void refuse(Value constant) {
  throw Failure{Error::NotSupported,
                "cannot evaluate the constant " + take_message(LLVMPrintValueToString(constant)),
                Failure::Kind::Limitation};
}

bool is_aggregate(Value constant) {
  return LLVMIsAConstantStruct(constant) != nullptr || LLVMIsAConstantArray(constant) != nullptr ||
         LLVMIsAConstantVector(constant) != nullptr;
}

/// The C API gives no more than 64 bits of an integer, except as text.
__uint128_t wide_value(Value integer) {
  const std::string text = take_message(LLVMPrintValueToString(integer));
  __uint128_t value = 0;
  for (const char digit : text.substr(text.find_last_of(" -") + 1))
    value = value * 10 + (digit - '0');
  return text.find('-') != std::string::npos ? -value : value;
}

} // namespace

Layout::Layout(LLVMModuleRef module, bool for_amd, Memory &memory, int device)
    : is_amd(for_amd), module_(module), data_(LLVMCreateTargetData(LLVMGetDataLayoutStr(module))),
      memory_(memory), device_(device) {}

Layout::~Layout() {
  for (const uint64_t address : blocks_)
    memory_.release(address);
  LLVMDisposeTargetData(data_);
}

Block Layout::allocate(uint64_t size, uint64_t alignment) {
  // Padding would hide an overrun, so only the few that need it get some.
  constexpr uint64_t kUsualAlignment = 256;
  const uint64_t padding = alignment > kUsualAlignment ? alignment : 0;
  Block block = memory_.allocate(Block::Kind::Variable, device_, (size != 0 ? size : 1) + padding);
  blocks_.push_back(block.address);
  std::memset(block.bytes, 0, block.size);
  const uint64_t start = padding != 0 ? align_up(block.address, alignment) : block.address;
  block.bytes = block.at(start);
  block.address = start;
  block.size -= padding;
  return block;
}

/// Those that are only declared all name the start of the launch's dynamic shared memory. So do
/// those without a size, which is what linking for AMD turns them into.
void Layout::place_shared_variables() {
  // Linking for AMD also gives each kernel a struct of its own, and those can lie in one place.
  for (Value variable : variables_of(module_)) {
    if (const std::string name = name_of(variable);
        name.starts_with("llvm.amdgcn.kernel.") && name.ends_with(".lds")) {
      addresses_[variable] = kFirstOffset;
      shared_bytes = std::max(shared_bytes, size_of(LLVMGlobalGetValueType(variable)));
    }
  }
  for (const bool is_static : {true, false}) {
    for (Value variable : variables_of(module_)) {
      Type type = LLVMGlobalGetValueType(variable);
      if (space_of(variable) != kSharedSpace || addresses_.contains(variable) ||
          (is_defined(variable) && size_of(type) != 0) != is_static)
        continue;
      const uint64_t alignment = LLVMGetAlignment(variable);
      if (is_static)
        shared_bytes = align_up(shared_bytes, alignment != 0 ? alignment : alignment_of(type));
      addresses_[variable] = kFirstOffset + shared_bytes;
      shared_bytes += is_static ? size_of(type) : 0;
    }
    shared_bytes = align_up(shared_bytes, 64);
  }
}

/// Does what the linker does for AMD's constructors and destructors: sorts them into an array.
void Layout::place_list(const std::string &name, const char *list) {
  Value start = LLVMGetNamedGlobal(module_, (name + "_start").c_str());
  Value entries = LLVMGetNamedGlobal(module_, list);
  if (start == nullptr || is_defined(start) || entries == nullptr)
    return;
  entries = LLVMGetInitializer(entries);
  std::multimap<uint64_t, uint64_t> by_priority;
  for (unsigned index = 0; index < operand_count(entries); ++index) {
    Value entry = LLVMGetOperand(entries, index);
    by_priority.emplace(evaluate(LLVMGetOperand(entry, 0)), evaluate(LLVMGetOperand(entry, 1)));
  }
  const Block array = allocate(by_priority.size() * sizeof(uint64_t));
  uint64_t next = array.address;
  for (const auto &[priority, function] : by_priority) {
    std::memcpy(array.at(next), &function, sizeof function);
    next += sizeof function;
  }
  addresses_[start] = array.address;
  addresses_[LLVMGetNamedGlobal(module_, (name + "_end").c_str())] = next;
}

void Layout::place_variables() {
  place_shared_variables();
  place_list("__init_array", "llvm.global_ctors");
  place_list("__fini_array", "llvm.global_dtors");
  std::vector<std::pair<char *, Value>> initializers;
  for (Value variable : variables_of(module_)) {
    const std::string name = name_of(variable);
    if (addresses_.contains(variable) || !is_defined(variable) ||
        (name.starts_with("llvm.") && !name.starts_with("llvm.amdgcn.")))
      continue;
    const Block block =
        allocate(size_of(LLVMGlobalGetValueType(variable)), LLVMGetAlignment(variable));
    addresses_[variable] = block.address;
    variables[name] = block;
    initializers.emplace_back(block.bytes, LLVMGetInitializer(variable));
  }
  for (const auto &[bytes, value] : initializers)
    write(bytes, value);
}

uint64_t Layout::truncate(uint64_t value, Type type) const {
  return bits_of(type) < 64 ? value & ((uint64_t{1} << bits_of(type)) - 1) : value;
}

Layout::Offset Layout::offset_of(Value element_pointer) const {
  Offset offset;
  Type type = LLVMGetGEPSourceElementType(element_pointer);
  for (unsigned position = 1; position < operand_count(element_pointer); ++position) {
    Value index = LLVMGetOperand(element_pointer, position);
    if (position > 1 && is_a(type, LLVMStructTypeKind)) {
      const unsigned field = LLVMConstIntGetZExtValue(index);
      offset.constant += LLVMOffsetOfElement(data_, type, field);
      type = LLVMStructGetTypeAtIndex(type, field);
      continue;
    }
    type = position > 1 ? LLVMGetElementType(type) : type;
    if (LLVMIsAConstantInt(index) != nullptr)
      offset.constant += LLVMConstIntGetSExtValue(index) * size_of(type);
    else
      offset.scaled.emplace_back(index, size_of(type));
  }
  return offset;
}

uint64_t Layout::address_of(Value global) {
  if (LLVMIsAGlobalAlias(global) != nullptr)
    return evaluate(LLVMAliasGetAliasee(global));
  if (const auto found = addresses_.find(global); found != addresses_.end())
    return found->second;
  if (LLVMIsAFunction(global) == nullptr || LLVMGetLinkage(global) == LLVMExternalWeakLinkage)
    return 0;
  functions.push_back(global);
  return addresses_[global] = kCodeWindow + (functions.size() - 1) * kFunctionSpacing;
}

uint64_t Layout::evaluate_expression(Value expression) {
  Value first = LLVMGetOperand(expression, 0);
  const uint64_t value = evaluate(first);
  switch (LLVMGetConstOpcode(expression)) {
  case LLVMGetElementPtr: {
    const Offset offset = offset_of(expression);
    uint64_t address = value + offset.constant;
    for (const auto &[index, stride] : offset.scaled)
      address += evaluate(index) * stride;
    return address;
  }
  case LLVMAddrSpaceCast:
    return cast_address(value, space_of(first), space_of(expression), is_amd);
  case LLVMAdd:
    return value + evaluate(LLVMGetOperand(expression, 1));
  case LLVMSub:
    return value - evaluate(LLVMGetOperand(expression, 1));
  case LLVMXor:
    return value ^ evaluate(LLVMGetOperand(expression, 1));
  default:
    return operand_count(expression) == 1 ? value : (refuse(expression), 0);
  }
}

uint64_t Layout::evaluate(Value constant) {
  Type type = LLVMTypeOf(constant);
  if (LLVMIsNull(constant) != 0 || LLVMIsUndef(constant) != 0)
    return 0;
  if (LLVMIsAGlobalValue(constant) != nullptr)
    return address_of(constant);
  if (bits_of(type) > 64 || is_a(type, LLVMVectorTypeKind))
    refuse(constant);
  if (LLVMIsAConstantFP(constant) != nullptr)
    constant =
        LLVMConstBitCast(constant, LLVMIntTypeInContext(LLVMGetTypeContext(type), bits_of(type)));
  if (LLVMIsAConstantInt(constant) != nullptr)
    return LLVMConstIntGetZExtValue(constant);
  if (LLVMIsAConstantExpr(constant) == nullptr)
    refuse(constant);
  return truncate(evaluate_expression(constant), type);
}

void Layout::write(char *bytes, Value constant) {
  Type type = LLVMTypeOf(constant);
  if (LLVMIsNull(constant) != 0 || LLVMIsUndef(constant) != 0)
    return;
  if (LLVMIsAConstantDataSequential(constant) != nullptr) {
    size_t size = 0;
    const char *data = LLVMGetRawDataValues(constant, &size);
    std::memcpy(bytes, data, size);
  } else if (is_aggregate(constant)) {
    for (unsigned index = 0; index < operand_count(constant); ++index)
      write(bytes + (is_a(type, LLVMStructTypeKind) ? LLVMOffsetOfElement(data_, type, index)
                                                    : index * size_of(LLVMGetElementType(type))),
            LLVMGetOperand(constant, index));
  } else {
    const bool is_wide = is_a(type, LLVMIntegerTypeKind) && stored_size_of(type) == 16;
    const __uint128_t value = is_wide ? wide_value(constant) : evaluate(constant);
    std::memcpy(bytes, &value, stored_size_of(type));
  }
}

Value Layout::resolve(Value constant) {
  Type type = LLVMTypeOf(constant);
  if (is_aggregate(constant)) {
    std::vector<Value> parts(operand_count(constant));
    for (unsigned index = 0; index < parts.size(); ++index)
      parts[index] = resolve(LLVMGetOperand(constant, index));
    if (is_a(type, LLVMStructTypeKind))
      return LLVMConstNamedStruct(type, parts.data(), parts.size());
    return is_a(type, LLVMVectorTypeKind)
               ? LLVMConstVector(parts.data(), parts.size())
               : LLVMConstArray2(LLVMGetElementType(type), parts.data(), parts.size());
  }
  if (LLVMIsAGlobalValue(constant) == nullptr && LLVMIsAConstantExpr(constant) == nullptr)
    return constant;
  Type integer =
      LLVMIntTypeInContext(LLVMGetTypeContext(type), is_pointer(type) ? 64 : bits_of(type));
  Value number = LLVMConstInt(integer, evaluate(constant), 0);
  return is_pointer(type) ? LLVMConstIntToPtr(number, type) : LLVMConstBitCast(number, type);
}

} // namespace gpusim
