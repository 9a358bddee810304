#include "unwind/return_signing.h"

#define NEGATE_RETURN_ADDRESS_STATE 0x2d
#define SAVE_AT_OFFSET 2 /* in an opcode's top two bits */

/* By opcode. A digit is so many bytes, n a LEB128 number, and b a block that starts with its length. */
static const char operand_shapes[0x30][3] = {
    [0x01] = "8",  [0x02] = "1",  [0x03] = "2",  [0x04] = "4",  [0x05] = "nn", [0x06] = "n",
    [0x07] = "n",  [0x08] = "n",  [0x09] = "nn", [0x0c] = "nn", [0x0d] = "n",  [0x0e] = "n",
    [0x0f] = "b",  [0x10] = "nb", [0x11] = "nn", [0x12] = "nn", [0x13] = "n",  [0x14] = "nn",
    [0x15] = "nn", [0x16] = "nb", [0x2e] = "n",  [0x2f] = "nn"};

static unsigned char take_byte(struct memory *memory, uint64_t *at) {
    unsigned char byte;
    return memory_read(memory, (*at)++, &byte, 1) ? byte : 0;
}

static uint32_t take_number(struct memory *memory, uint64_t *at) {
    uint64_t number = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
        byte = take_byte(memory, at);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return (uint32_t)number;
}

static unsigned char take_instruction(struct memory *memory, uint64_t *at) {
    unsigned char opcode = take_byte(memory, at);
    char shapes[sizeof *operand_shapes] = {opcode >> 6 == SAVE_AT_OFFSET ? 'n' : '\0'};
    if (opcode < COUNT_OF(operand_shapes))
        memcpy(shapes, operand_shapes[opcode], sizeof shapes);
    const char *shape = shapes;
    for (; *shape; shape++) {
        uint32_t value = *shape == 'n' || *shape == 'b' ? take_number(memory, at) : (uint32_t)(*shape - '0');
        *at += *shape == 'n' ? 0 : value;
    }
    return opcode;
}

uint64_t return_signing_hide(struct cfi_program *program, struct memory *memory, uint64_t address,
                             uint64_t word) {
    if (address + sizeof word <= program->start || address >= program->end)
        return word;
    if (!program->resume_at || address < program->resume_word)
        program->resume_at = program->start;
    program->resume_word = address;
    while (program->resume_at < address)
        take_instruction(memory, &program->resume_at);
    for (uint64_t at = program->resume_at; at < MIN(address + sizeof word, program->end);) {
        uint64_t byte_mask = UINT64_C(0xff) << 8 * (at - address);
        if (take_instruction(memory, &at) == NEGATE_RETURN_ADDRESS_STATE)
            word &= ~byte_mask;
    }
    return word;
}
