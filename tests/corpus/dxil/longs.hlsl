// -T cs_6_2
ByteAddressBuffer operands : register(t0);
RWByteAddressBuffer results : register(u0);

static uint at;
void put(uint64_t value) { results.Store<uint64_t>(at, value); at += 8; }
uint64_t bits(double value) { uint low, high; asuint(value, low, high); return (uint64_t)high << 32 | low; }

[numthreads(144, 1, 1)]
void main(uint i : SV_GroupIndex)
{
    uint64_t x = operands.Load<uint64_t>(i / 12 * 8), y = operands.Load<uint64_t>(i % 12 * 8);
    int64_t sx = x, sy = y;
    at = i * 8 * 26;
    put(x + y); put(x - y); put(x * y); put(x / y); put(x % y);
    put(y ? sx / sy : 0); put(y ? sx % sy : 0);
    put(x << y); put(x >> y); put(sx >> y);
    put(min(x, y)); put(max(sx, sy)); put((x <= y) + 2 * (sx > sy) + 4 * (x != y));
    put(firstbithigh(x)); put(firstbithigh(sx)); put(firstbitlow(x)); put(countbits(x)); put(reversebits(x));
    put(asuint((float)x)); put(asuint((float)sx)); put(bits((double)x)); put(bits((double)sx));
    precise float single = (float)(sx >> 1) * 0.75;
    precise double wide = (double)(x >> 1) * 1.5L;
    put((int64_t)single); put((uint64_t)wide); put(mad(x, y, x));
    switch (x) {
    case 1: put(10); break;
    case 0x100000000: results.Store2(at, uint2(20, 0)); break;
    default: put(i); break;
    }
}
