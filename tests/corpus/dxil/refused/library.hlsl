// -T lib_6_3
[shader("raygeneration")] void main() {}
