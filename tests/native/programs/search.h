// Loads and branches: probes a hash table for each of 16 keys until a slot matches.
uint run(uint id) {
    uint sum = 0u;
    for (uint i = 0u; i < 16u + data[1] % 2u; i++) {
        uint key = data[id + 128u * i], slot = (key * 0x9e3779b1u) >> 20, word = data[slot];
        while ((word ^ key) % 4u != 0u) {
            slot = (slot + 1u) % 4096u;
            word = data[slot];
        }
        if (word > key) sum += word / 3u; else sum ^= slot;
    }
    return sum;
}
