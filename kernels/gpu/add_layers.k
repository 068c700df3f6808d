/* add_layers.k: the sum of so many layers of T, which lie end to end. */
#define LAYERS P(0)
#define SIZE P(1)
#define OUT_START P(2)

KERNEL(IN(T, layers, 0) OUT(T, out, 1), 2) {
    EACH_ITEM(i, SIZE) {
        T sum = 0;
        for (i64 layer = 0; layer < LAYERS; layer++) sum += layers[layer * SIZE + i];
        out[OUT_START + i] = sum;
    }
}
