#include "span.h"

namespace libtarget::compiler_plugin {

Span::Span(IRBuilder<> &builder, Value *data, Value *element_bytes, ArrayRef<Range> ranges)
    : bytes(element_bytes), has_gaps(builder.getFalse()), ranges_(ranges),
      element_bytes_(element_bytes), first_(data) {
  Value *zero = builder.getInt64(0);
  Value *one = builder.getInt64(1);
  Value *below = zero;
  Value *dense_bytes = element_bytes;
  Value *exists = builder.CreateIsNotNull(data);
  for (const Range &each : ranges) {
    first_ = builder.CreatePtrAdd(first_, builder.CreateMul(each.skipped, each.stride));
    Value *reach = builder.CreateMul(builder.CreateSub(each.count, one), each.stride);
    Value *is_backwards = builder.CreateIsNeg(reach);
    below = builder.CreateAdd(below, builder.CreateSelect(is_backwards, reach, zero));
    bytes = builder.CreateAdd(bytes,
                              builder.CreateSelect(is_backwards, builder.CreateNeg(reach), reach));
    exists = builder.CreateAnd(exists, builder.CreateICmpSGT(each.count, zero));
    has_gaps = builder.CreateOr(has_gaps,
                                builder.CreateAnd(builder.CreateICmpSGT(each.count, one),
                                                  builder.CreateICmpNE(each.stride, dense_bytes)));
    dense_bytes = builder.CreateMul(dense_bytes, each.count);
  }
  begin = builder.CreateSelect(exists, builder.CreatePtrAdd(first_, below), data);
  bytes = builder.CreateSelect(exists, bytes, zero);
  if (has_gaps != builder.getFalse())
    has_gaps = builder.CreateAnd(exists, has_gaps);
}

Value *Span::describe(IRBuilder<> &builder, Value *name) const {
  SmallVector<Value *> words = {builder.getInt64(0), name, first_, element_bytes_,
                                builder.getInt64(ranges_.size())};
  for (const Range &range : ranges_)
    words.append({range.count, range.stride});
  Type *word = builder.getInt64Ty();
  Value *section = make_variable(builder, ArrayType::get(word, words.size()));
  for (const auto [i, value] : enumerate(words))
    builder.CreateStore(value, builder.CreateConstGEP1_64(word, section, i));
  return section;
}

} // namespace libtarget::compiler_plugin
