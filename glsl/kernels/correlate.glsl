// result[o] = the sum over k of signal[o + k - lead] * taps[k], leaving out terms that fall off the signal.
// An invocation makes RUN neighbouring outputs from a window that slides through its registers. RUN is odd,
// so that neighbouring invocations read different banks. The taps may be split into parts, as matmul's K is.
layout(local_size_x = 256) in;

#define SIGNAL 0
#define TAPS 1
#define RESULT 2

#define TILE (256u * RUN)
#define LOADS ((TILE + CHUNK + 255u) / 256u)

shared T signal[TILE + CHUNK];
shared T taps[CHUNK];

#define ACCUMULATE(from, to, has_tap) \
    for (uint k = from; k < to; k += RUN) { \
        [[unroll]] for (uint j = 0u; j < RUN; j++) { \
            if (has_tap) { \
                window[(j + RUN - 1u) % RUN] = signal[own + k + j + RUN - 1u]; \
                T tap = taps[k + j]; \
                [[unroll]] for (uint i = 0u; i < RUN; i++) { \
                    sums[i] = multiply_add_T(window[(i + j) % RUN], tap, sums[i]); \
                } \
            } \
        } \
    }

void main() {
    uint n = parameter(0), m = parameter(3), outputs = parameter(7), part_length = parameter(8);
    uint tiles = (outputs + TILE - 1u) / TILE, part = group_index() / tiles, first = group_index() % tiles * TILE;
    if (part >= parameter(9)) return;
    uint thread = gl_LocalInvocationID.x, own = thread * RUN, stop = min(m, (part + 1u) * part_length);
    T sums[RUN], window[RUN];
    [[unroll]] for (uint i = 0u; i < RUN; i++) sums[i] = cast_u32_T(0u);

    for (uint start = part * part_length; start < stop; start += CHUNK) {
        // Places before the signal wrap round, to beyond it.
        uint origin = first + start - parameter(6), count = min(CHUNK, stop - start), last = origin + TILE + count - 2u;
        if (origin >= n && last >= n && origin < last) continue;
        T loaded[LOADS];
        UNROLLED(i, LOADS) {
            uint e = min(thread + 256u * i, TILE + count - 1u);
            loaded[i] = cast_U_T(load_U(SIGNAL, parameter(1) + min(origin + e, n - 1u) * parameter(2)));
        }
        for (uint k = thread; k < count; k += 256u) taps[k] = cast_U_T(load_U(TAPS, parameter(4) + (start + k) * parameter(5)));
        UNROLLED(i, LOADS) if (thread + 256u * i < TILE + CHUNK) signal[thread + 256u * i] = loaded[i];
        barrier();
        [[unroll]] for (uint i = 0u; i < RUN; i++) window[i] = signal[own + i];
        if (origin < n && last < n) {
            uint whole = count / RUN * RUN;
            ACCUMULATE(0u, whole, true)
            ACCUMULATE(whole, count, k + j < count)
        } else {
            // Off the ends, zeros will not do: an infinite tap would make NaNs of them.
            [[dont_unroll]] for (uint k = 0u; k < count; k++) UNROLLED(i, RUN) {
                T sum = multiply_add_T(signal[own + k + i], taps[k], sums[i]);
                sums[i] = origin + own + k + i < n ? sum : sums[i];
            }
        }
        barrier();
    }

    [[unroll]] for (uint i = 0u; i < RUN; i++) signal[own + i] = sums[i];
    barrier();
    [[unroll]] for (uint i = 0u; i < RUN; i++) {
        uint e = thread + 256u * i;
        if (first + e < outputs) store_T(RESULT, part * outputs + first + e, signal[e]);
    }
}
