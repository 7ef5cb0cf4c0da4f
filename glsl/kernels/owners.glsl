// For each key (type V), the number of the last one that equals it, through a hash table that is at most
// half full. An entry is a key's number plus one. The first launch fills the table, the second reads it.
layout(local_size_x = 256) in;

#define KEYS 0
#define TABLE 1
#define RESULT 2
#define key_at(number) cast_V_u32(load_V(KEYS, parameter(2) + (number) * parameter(3)))

void main() {
    uint count = parameter(0), last_slot = parameter(1), place = group_index() * 256u + gl_LocalInvocationID.x;
    if (place >= count) return;
    // From the end, so that most repeats find a later one there already.
    uint number = count - 1u - place, key = key_at(number);
    uint hash = key * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x2c9277b5u;
    for (uint slot = hash ^ hash >> 16;; slot++) {
        uint entry = load32(TABLE, slot & last_slot);
        #if FILLING
        if (entry == 0u) entry = atomicCompSwap(word_at(TABLE, slot & last_slot), 0u, number + 1u);
        #endif
        if (entry == 0u) return;
        if (key_at(entry - 1u) == key) {
            #if FILLING
            if (entry <= number) atomicMax(word_at(TABLE, slot & last_slot), number + 1u);
            #else
            store32(RESULT, number, entry - 1u);
            #endif
            return;
        }
    }
}
