#include "runtime/emulated/stack_switch.h"

#include "runtime/memory/span.h"

// A suspended stack holds the registers that a call must keep, and then where to go on. The two halves of the
// `StackSwitch` are put both where a function returns them and where one receives them.
asm(R"(
  .pushsection .text.toy_switch_stack, "ax", @progbits
  .globl toy_switch_stack
  .hidden toy_switch_stack
  .type toy_switch_stack, @function
toy_switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, %rax
  mov %rdi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  mov %rax, %rdi
  mov %rsi, %rdx
  pop %rcx
  jmp *%rcx
  .size toy_switch_stack, . - toy_switch_stack
  .popsection
)");

namespace toy {

SuspendedStack prepareStack(std::byte* top, void (*start)(StackSwitch)) {
  struct Frame {
    void* registers[6];
    void (*next)(StackSwitch);
    /// Null, which ends a backtrace.
    void* caller;
  };
  constexpr size_t kAlignment = 16;
  auto* frame = reinterpret_cast<Frame*>(pointerTo(roundDown(addressOf(top), kAlignment))) - 1;
  *frame = {.next = start};
  return frame;
}

}  // namespace toy
