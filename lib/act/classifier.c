#include "act/classifier.h"

#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A TCP acknowledgement over IPv6 with timestamps and one selective block. */
#define ACKNOWLEDGEMENT_BYTES 98

#define OP(operation, to, from, offset, value)                                                                         \
    ((struct bpf_insn){.code = (operation), .dst_reg = (to), .src_reg = (from), .off = (offset), .imm = (value)})
#define SET(to, value) OP(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define COPY(to, from) OP(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0)
#define LOAD(width, to, from, type, member) OP(BPF_LDX | BPF_MEM | (width), to, from, offsetof(type, member), 0)
#define JUMP_IF(at, reg, test, value, target) OP(BPF_JMP | (test) | BPF_K, reg, 0, (target) - (at)-1, value)
#define CALL(helper) OP(BPF_JMP | BPF_CALL, 0, 0, 0, helper)
#define RETURN OP(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
    return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

static int load_program(int map_fd, const struct nimc_slurm_ports *spared)
{
    enum {
        MATCH = 16,
        PASS = 18
    };
    const struct bpf_insn program[] = {
        [0] = COPY(BPF_REG_6, BPF_REG_1),
        [1] = LOAD(BPF_W, BPF_REG_0, BPF_REG_6, struct __sk_buff, len),
        [2] = JUMP_IF(2, BPF_REG_0, BPF_JLE, ACKNOWLEDGEMENT_BYTES, PASS),

        [3] =
            OP(BPF_LD | BPF_DW | BPF_IMM, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, map_fd), // NOLINT(misc-redundant-expression)
        [4] = OP(0, 0, 0, 0, 0),
        [5] = SET(BPF_REG_3, 0),
        [6] = CALL(BPF_FUNC_skb_under_cgroup),
        [7] = JUMP_IF(7, BPF_REG_0, BPF_JNE, 1, PASS),

        [8] = LOAD(BPF_DW, BPF_REG_1, BPF_REG_6, struct __sk_buff, sk),
        [9] = JUMP_IF(9, BPF_REG_1, BPF_JEQ, 0, PASS),
        [10] = LOAD(BPF_H, BPF_REG_0, BPF_REG_1, struct bpf_sock, dst_port),
        [11] = OP(BPF_ALU | BPF_END | BPF_TO_BE, BPF_REG_0, 0, 0, 16),
        [12] = JUMP_IF(12, BPF_REG_0, BPF_JEQ, 0, MATCH), /* a socket that is not connected */
        [13] = JUMP_IF(13, BPF_REG_0, BPF_JEQ, spared->slurmd, PASS),
        [14] = JUMP_IF(14, BPF_REG_0, BPF_JLT, spared->slurmctld_first, MATCH),
        [15] = JUMP_IF(15, BPF_REG_0, BPF_JLE, spared->slurmctld_last, PASS),

        [MATCH] = SET(BPF_REG_0, -1),
        [17] = RETURN,

        [PASS] = SET(BPF_REG_0, 0),
        [19] = RETURN,
    };
    union bpf_attr load;

    memset(&load, 0, sizeof(load));
    load.prog_type = BPF_PROG_TYPE_SCHED_CLS;
    load.insns = (uintptr_t)program;
    load.insn_cnt = NIMC_COUNT(program);
    load.license = (uintptr_t) "BSD";
    return bpf(BPF_PROG_LOAD, &load);
}

int nimc_classifier_load(int group_fd, const struct nimc_slurm_ports *spared, struct nimc_error *err)
{
    const uint32_t index = 0;
    union bpf_attr map;

    memset(&map, 0, sizeof(map));
    map.map_type = BPF_MAP_TYPE_CGROUP_ARRAY;
    map.key_size = map.value_size = sizeof(uint32_t);
    map.max_entries = 1;
    int map_fd = bpf(BPF_MAP_CREATE, &map);
    if (map_fd < 0)
        return nimc_fail_errno(err, "the kernel refuses a BPF map");

    memset(&map, 0, sizeof(map));
    map.map_fd = (uint32_t)map_fd;
    map.key = (uintptr_t)&index;
    map.value = (uintptr_t)&group_fd;
    int program_fd = bpf(BPF_MAP_UPDATE_ELEM, &map) < 0 ? -1 : load_program(map_fd, spared);
    if (program_fd < 0)
        (void)nimc_fail_errno(err, "the kernel refuses the BPF classifier");
    close(map_fd);
    return program_fd;
}
