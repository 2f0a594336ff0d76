// -T as_6_5
struct Payload { uint word; };
[numthreads(1, 1, 1)] void main() { Payload payload = { 0 }; DispatchMesh(1, 1, 1, payload); }
