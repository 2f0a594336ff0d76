// -T cs_6_6 -Zi -Qembed_debug
RWByteAddressBuffer results : register(u0);
[WaveSize(64)] [numthreads(64, 1, 1)] void main() { results.Store(0, WaveGetLaneCount()); }
