// Sweeps of Jacobi's rotations over small Hermitian matrices, in shared memory. It writes their product, with
// its columns in reverse order. Each step rotates all rows and columns in pairs, and an invocation takes the
// four elements where two pairs meet.
layout(local_size_x = THREADS) in;

shared T a[4 * THREADS], product[4 * THREADS];
shared T sines[THREADS];
shared f64 losses[THREADS];
shared uint last_busy_sweep;

// A round-robin tournament: the last index stays, and the others circle.
uvec2 pair(uint k, uint step, uint last) {
    uint p = step + k, q = step + last - k;
    return uvec2(p >= last ? p - last : p, k == 0u ? last : q >= last ? q - last : q);
}

// `loss` is the cosine less 1. A cosine near 1 tends to round up, and thousands of them would inflate the result.
void rotate(inout T x, inout T y, f64 loss, T sine) {
    T change = multiply_add_T(negative_T(conjugate_T(sine)), y, times_real_T(x, loss));
    y = add_T(y, multiply_add_T(sine, x, times_real_T(y, loss)));
    x = add_T(x, change);
}

void main() {
    uint size = parameter(2), pairs = size / 2u, team = pairs * pairs, thread = gl_LocalInvocationID.x;
    uint slot = thread / team, i = thread % team / pairs, j = thread % pairs;
    uint block = group_index() * (THREADS / team) + slot;
    bool busy = slot < THREADS / team && block < parameter(0);
    uint origin = block / parameter(1) * parameter(4) + block % parameter(1) * parameter(5) + parameter(3);
    #define cell(row, column) (slot * 4u * team + (row) * size + (column))

    // Rounding leaves a matrix not quite Hermitian, and it may come as several parts to be added.
    if (busy) for (uint k = 0u; k < 4u; k++) {
        uint row = 2u * i + k / 2u, column = 2u * j + k % 2u;
        T sum = cast_u32_T(0u);
        for (uint part = 0u; part < parameter(7); part++) {
            uint at = origin + part * size * size;
            T mirrored = conjugate_T(load_T(0, at + column * parameter(6) + row));
            sum = add_T(sum, add_T(load_T(0, at + row * parameter(6) + column), mirrored));
        }
        a[cell(row, column)] = times_real_T(sum, constant_f64(0.5));
        product[cell(row, column)] = cast_b8_T(row == column);
    }
    if (thread == 0u) last_busy_sweep = 0u;
    f64 relative = cast_f32_f64(from_bits_f32(parameter(9))), least = cast_f32_f64(from_bits_f32(parameter(10)));
    relative = squared_size_f64(relative);
    least = squared_size_f64(least);
    barrier();

    for (uint sweep = 1u; sweep <= parameter(8); sweep++) {
        for (uint step = 0u; step < size - 1u; step++) {
            uvec2 r = pair(i, step, size - 1u), c = pair(j, step, size - 1u);
            uvec4 cells = uvec4(cell(r.x, c.x), cell(r.x, c.y), cell(r.y, c.x), cell(r.y, c.y));
            T x[4];
            if (busy) UNROLLED(k, 4u) x[k] = a[cells[k]];
            if (busy && i == j) {
                f64 first = real_part_T(x[0]), second = real_part_T(x[3]), square = squared_size_T(x[1]);
                f64 one = constant_f64(1.0), loss = constant_f64(0.0);
                T sine = cast_u32_T(0u);
                if (less_f64(multiply_add_f64(absolute_f64(times_f64(first, second)), relative, least), square)) {
                    f64 gap = times_f64(subtract_f64(second, first), constant_f64(0.5));
                    f64 root = copysign_f64(quick_sqrt_f64(multiply_add_f64(gap, gap, square)), gap);
                    f64 ratio = quick_divide_f64(one, add_f64(gap, root)), shift = times_f64(square, ratio);
                    f64 secant = quick_sqrt_f64(multiply_add_f64(shift, ratio, one));
                    f64 share = quick_divide_f64(ratio, multiply_add_f64(secant, secant, secant));
                    loss = negative_f64(times_f64(shift, share));
                    x[0] = cast_f64_T(subtract_f64(first, shift));
                    x[3] = cast_f64_T(add_f64(second, shift));
                    x[2] = sine;
                    sine = times_real_T(x[1], multiply_add_f64(share, secant, share));
                    x[1] = x[2];
                    atomicMax(last_busy_sweep, sweep);
                }
                losses[slot * pairs + i] = loss;
                sines[slot * pairs + i] = sine;
            }
            barrier();
            if (busy) {
                f64 across = losses[slot * pairs + j], down = losses[slot * pairs + i];
                T right = sines[slot * pairs + j], left = conjugate_T(sines[slot * pairs + i]);
                for (uint k = 0u; k < 2u; k++) {
                    rotate(product[cell(2u * i + k, c.x)], product[cell(2u * i + k, c.y)], across, right);
                }
                if (i != j) {
                    UNROLLED(k, 2u) rotate(x[2u * k], x[2u * k + 1u], across, right);
                    UNROLLED(k, 2u) rotate(x[k], x[k + 2u], down, left);
                }
                UNROLLED(k, 4u) a[cells[k]] = x[k];
            }
            barrier();
        }
        bool is_done = last_busy_sweep < sweep;
        barrier();
        if (is_done) break;
    }

    if (busy) for (uint k = 0u; k < 4u; k++) {
        uint row = 2u * i + k / 2u, column = 2u * j + k % 2u;
        store_T(1, (block * size + row) * size + column, product[cell(row, size - 1u - column)]);
    }
}
