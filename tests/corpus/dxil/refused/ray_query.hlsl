// -T ps_6_5
float main() : SV_Target { RayQuery<0> query; return query.Proceed(); }
