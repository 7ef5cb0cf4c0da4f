// Written by scripts/coefficients.py: change that, not this.

#define LN2_HEAD_f32 constant_f32(0.693145752)
#define LN2_TAIL_f32 constant_f32(1.42860677e-06)
#define LOG10_2_HEAD_f32 constant_f32(0.301025391)
#define LOG10_2_TAIL_f32 constant_f32(4.60503907e-06)
#define QUARTER_PI_HEAD_f32 constant_f32(0.785398006)
#define QUARTER_PI_TAIL_f32 constant_f32(1.56958237e-07)
#define HALF_PI_HIGH_f32 constant_f32(1.57079637)
#define HALF_PI_LOW_f32 constant_f32(-4.37113883e-08)
#define HALF_PI_LOWEST_f32 constant_f32(-1.71512451e-15)
#define LN2_HIGH_f32 constant_f32(0.693147182)
#define LN2_LOW_f32 constant_f32(-1.90465421e-09)
#define THIRD_HIGH_f32 constant_f32(0.333333343)
#define THIRD_LOW_f32 constant_f32(-9.93410776e-09)
#define LOG2_E_f32 constant_f32(1.44269502)
#define LOG2_E_LESS_ONE_f32 constant_f32(0.442695051)
#define LOG10_E_f32 constant_f32(0.434294492)
#define LOG10_E_LESS_HALF_f32 constant_f32(-0.0657055154)
#define TWO_OVER_PI_f32 constant_f32(0.636619747)
#define ROUNDER_f32 constant_f32(12582912)

// exp(x) = 1 + x + x^2 p(x)
f32 exp_polynomial_f32(f32 x) {
    f32 p = constant_f32(0.00138624327);
    p = multiply_add_f32(p, x, constant_f32(0.00836667977));
    p = multiply_add_f32(p, x, constant_f32(0.0416675247));
    p = multiply_add_f32(p, x, constant_f32(0.16666542));
    return multiply_add_f32(p, x, constant_f32(0.49999997));
}

// log(1 + x) = x + x^2 p(x)
f32 log_polynomial_f32(f32 x) {
    f32 p = constant_f32(-0.0747883469);
    p = multiply_add_f32(p, x, constant_f32(0.128285363));
    p = multiply_add_f32(p, x, constant_f32(-0.132642955));
    p = multiply_add_f32(p, x, constant_f32(0.141952753));
    p = multiply_add_f32(p, x, constant_f32(-0.166080892));
    p = multiply_add_f32(p, x, constant_f32(0.200012401));
    p = multiply_add_f32(p, x, constant_f32(-0.250016034));
    p = multiply_add_f32(p, x, constant_f32(0.333333373));
    return multiply_add_f32(p, x, constant_f32(-0.499999881));
}

// arctanh(x) = x + x^3/3 + x^5 p(x^2)
f32 wide_log_polynomial_f32(f32 x) {
    f32 p = constant_f32(0.117123686);
    p = multiply_add_f32(p, x, constant_f32(0.1427342));
    return multiply_add_f32(p, x, constant_f32(0.200000778));
}

// sin(x) = x + x^3 p(x^2)
f32 sin_polynomial_f32(f32 x) {
    f32 p = constant_f32(-0.000195074739);
    p = multiply_add_f32(p, x, constant_f32(0.00833210442));
    return multiply_add_f32(p, x, constant_f32(-0.166666538));
}

// cos(x) = 1 + x^2 p(x^2)
f32 cos_polynomial_f32(f32 x) {
    f32 p = constant_f32(2.44155854e-05);
    p = multiply_add_f32(p, x, constant_f32(-0.00138871488));
    p = multiply_add_f32(p, x, constant_f32(0.0416666418));
    return multiply_add_f32(p, x, constant_f32(-0.5));
}

// tan(x) = x + x^3 p(x^2)
f32 tan_polynomial_f32(f32 x) {
    f32 p = constant_f32(0.00448742323);
    p = multiply_add_f32(p, x, constant_f32(-0.000128282496));
    p = multiply_add_f32(p, x, constant_f32(0.0110010626));
    p = multiply_add_f32(p, x, constant_f32(0.0212212726));
    p = multiply_add_f32(p, x, constant_f32(0.0540710911));
    p = multiply_add_f32(p, x, constant_f32(0.133325711));
    return multiply_add_f32(p, x, constant_f32(0.333333522));
}

// arcsin(x) = x + x^3 p(x^2)
f32 arcsin_polynomial_f32(f32 x) {
    f32 p = constant_f32(0.0421087146);
    p = multiply_add_f32(p, x, constant_f32(0.0242115986));
    p = multiply_add_f32(p, x, constant_f32(0.0454645492));
    p = multiply_add_f32(p, x, constant_f32(0.07495334));
    return multiply_add_f32(p, x, constant_f32(0.166667521));
}

// arctan(x) = x + x^3 p(x^2)
f32 arctan_polynomial_f32(f32 x) {
    f32 p = constant_f32(-0.0511202849);
    p = multiply_add_f32(p, x, constant_f32(0.101470612));
    p = multiply_add_f32(p, x, constant_f32(-0.141721621));
    p = multiply_add_f32(p, x, constant_f32(0.199939743));
    return multiply_add_f32(p, x, constant_f32(-0.33333227));
}

// arctan(x) = x - x^3/3 + x^5 p(x^2)
f32 wide_arctan_polynomial_f32(f32 x) {
    f32 p = constant_f32(0.040126387);
    p = multiply_add_f32(p, x, constant_f32(-0.0809439123));
    p = multiply_add_f32(p, x, constant_f32(0.109738328));
    p = multiply_add_f32(p, x, constant_f32(-0.142766386));
    return multiply_add_f32(p, x, constant_f32(0.199997783));
}

// sinh(x) = x + x^3 p(x^2)
f32 sinh_polynomial_f32(f32 x) {
    f32 p = constant_f32(2.78998391e-06);
    p = multiply_add_f32(p, x, constant_f32(0.000198416659));
    p = multiply_add_f32(p, x, constant_f32(0.00833331514));
    return multiply_add_f32(p, x, constant_f32(0.166666672));
}

// tanh(x) = x + x^3 p(x^2)
f32 tanh_polynomial_f32(f32 x) {
    f32 p = constant_f32(0.00172851037);
    p = multiply_add_f32(p, x, constant_f32(-0.0076428256));
    p = multiply_add_f32(p, x, constant_f32(0.0214427505));
    p = multiply_add_f32(p, x, constant_f32(-0.0538899712));
    p = multiply_add_f32(p, x, constant_f32(0.133326575));
    return multiply_add_f32(p, x, constant_f32(-0.333333135));
}

// erf(x) = x + x p(x^2)
f32 erf_polynomial_f32(f32 x) {
    f32 p = constant_f32(7.84228832e-05);
    p = multiply_add_f32(p, x, constant_f32(-0.000800679321));
    p = multiply_add_f32(p, x, constant_f32(0.00518796267));
    p = multiply_add_f32(p, x, constant_f32(-0.0268536434));
    p = multiply_add_f32(p, x, constant_f32(0.112835824));
    p = multiply_add_f32(p, x, constant_f32(-0.37612626));
    return multiply_add_f32(p, x, constant_f32(0.128379166));
}

// erfc(1 + x) = exp(p(x))
f32 log_erfc_polynomial_f32(f32 x) {
    f32 p = constant_f32(-0.00116032152);
    p = multiply_add_f32(p, x, constant_f32(0.00905324332));
    p = multiply_add_f32(p, x, constant_f32(-0.0410513245));
    p = multiply_add_f32(p, x, constant_f32(-0.843217373));
    p = multiply_add_f32(p, x, constant_f32(-2.63895988));
    return multiply_add_f32(p, x, constant_f32(-1.84960556));
}

// (1 + 2x) exp(x^2) erfc(x) = 1 + p((x - 3) / (x + 3))
f32 erfc_polynomial_f32(f32 x) {
    f32 p = constant_f32(-0.000511504768);
    p = multiply_add_f32(p, x, constant_f32(0.00185056229));
    p = multiply_add_f32(p, x, constant_f32(0.0023784826));
    p = multiply_add_f32(p, x, constant_f32(-0.023775531));
    p = multiply_add_f32(p, x, constant_f32(0.0683409721));
    p = multiply_add_f32(p, x, constant_f32(-0.119270444));
    p = multiply_add_f32(p, x, constant_f32(0.129642367));
    p = multiply_add_f32(p, x, constant_f32(-0.0475626439));
    p = multiply_add_f32(p, x, constant_f32(-0.135621041));
    return multiply_add_f32(p, x, constant_f32(0.253008068));
}

#define LN2_HEAD_f64 constant_f64(0.6931471805601177)
#define LN2_TAIL_f64 constant_f64(-1.7239444525614835e-13)
#define LOG10_2_HEAD_f64 constant_f64(0.3010299956640665)
#define LOG10_2_TAIL_f64 constant_f64(-8.532344317057107e-14)
#define QUARTER_PI_HEAD_f64 constant_f64(0.7853981633974483)
#define QUARTER_PI_TAIL_f64 constant_f64(3.061616997868383e-17)
#define HALF_PI_HIGH_f64 constant_f64(1.5707963267948966)
#define HALF_PI_LOW_f64 constant_f64(6.123233995736766e-17)
#define HALF_PI_LOWEST_f64 constant_f64(-1.4973849048591698e-33)
#define LN2_HIGH_f64 constant_f64(0.6931471805599453)
#define LN2_LOW_f64 constant_f64(2.3190468138462996e-17)
#define THIRD_HIGH_f64 constant_f64(0.3333333333333333)
#define THIRD_LOW_f64 constant_f64(1.850371707708594e-17)
#define LOG2_E_f64 constant_f64(1.4426950408889634)
#define LOG2_E_LESS_ONE_f64 constant_f64(0.4426950408889634)
#define LOG10_E_f64 constant_f64(0.4342944819032518)
#define LOG10_E_LESS_HALF_f64 constant_f64(-0.06570551809674817)
#define TWO_OVER_PI_f64 constant_f64(0.6366197723675814)
#define ROUNDER_f64 constant_f64(6755399441055744.0)

// exp(x) = 1 + x + x^2 p(x)
f64 exp_polynomial_f64(f64 x) {
    f64 p = constant_f64(2.5057163509011717e-08);
    p = multiply_add_f64(p, x, constant_f64(2.7626294119862927e-07));
    p = multiply_add_f64(p, x, constant_f64(2.7557396576458956e-06));
    p = multiply_add_f64(p, x, constant_f64(2.480150453376314e-05));
    p = multiply_add_f64(p, x, constant_f64(0.00019841269731653684));
    p = multiply_add_f64(p, x, constant_f64(0.0013888888932305293));
    p = multiply_add_f64(p, x, constant_f64(0.0083333333333835));
    p = multiply_add_f64(p, x, constant_f64(0.04166666666657381));
    p = multiply_add_f64(p, x, constant_f64(0.166666666666666));
    return multiply_add_f64(p, x, constant_f64(0.5000000000000006));
}

// 2 arctanh(x) = 2x + x^3 p(x^2)
f64 log_polynomial_f64(f64 x) {
    f64 p = constant_f64(0.14797479795854573);
    p = multiply_add_f64(p, x, constant_f64(0.1531388692440436));
    p = multiply_add_f64(p, x, constant_f64(0.18183571293594483));
    p = multiply_add_f64(p, x, constant_f64(0.22222198423569628));
    p = multiply_add_f64(p, x, constant_f64(0.2857142874407045));
    p = multiply_add_f64(p, x, constant_f64(0.39999999999405494));
    return multiply_add_f64(p, x, constant_f64(0.6666666666666736));
}

// arctanh(x) = x + x^3/3 + x^5 p(x^2)
f64 wide_log_polynomial_f64(f64 x) {
    f64 p = constant_f64(0.0660038735106342);
    p = multiply_add_f64(p, x, constant_f64(0.06628151173381615));
    p = multiply_add_f64(p, x, constant_f64(0.07693390690641581));
    p = multiply_add_f64(p, x, constant_f64(0.09090891896317568));
    p = multiply_add_f64(p, x, constant_f64(0.11111111263634393));
    p = multiply_add_f64(p, x, constant_f64(0.14285714285026227));
    return multiply_add_f64(p, x, constant_f64(0.20000000000001186));
}

// sin(x) = x + x^3 p(x^2)
f64 sin_polynomial_f64(f64 x) {
    f64 p = constant_f64(1.5892016050938686e-10);
    p = multiply_add_f64(p, x, constant_f64(-2.5050675722828902e-08));
    p = multiply_add_f64(p, x, constant_f64(2.755731316527575e-06));
    p = multiply_add_f64(p, x, constant_f64(-0.00019841269828283948));
    p = multiply_add_f64(p, x, constant_f64(0.008333333333320491));
    return multiply_add_f64(p, x, constant_f64(-0.16666666666666624));
}

// cos(x) = 1 + x^2 p(x^2)
f64 cos_polynomial_f64(f64 x) {
    f64 p = constant_f64(-1.1355042435608252e-11);
    p = multiply_add_f64(p, x, constant_f64(2.087563225652242e-09));
    p = multiply_add_f64(p, x, constant_f64(-2.7557313663864264e-07));
    p = multiply_add_f64(p, x, constant_f64(2.480158728701524e-05));
    p = multiply_add_f64(p, x, constant_f64(-0.0013888888888869994));
    p = multiply_add_f64(p, x, constant_f64(0.041666666666666574));
    return multiply_add_f64(p, x, constant_f64(-0.5));
}

// tan(x) = x + x^3 p(x^2)
f64 tan_polynomial_f64(f64 x) {
    f64 p = constant_f64(2.1979535280606556e-05);
    p = multiply_add_f64(p, x, constant_f64(-4.954274053410195e-05));
    p = multiply_add_f64(p, x, constant_f64(9.814147661760867e-05));
    p = multiply_add_f64(p, x, constant_f64(-3.589056596726884e-05));
    p = multiply_add_f64(p, x, constant_f64(0.0001433050362933923));
    p = multiply_add_f64(p, x, constant_f64(0.0002190696511962555));
    p = multiply_add_f64(p, x, constant_f64(0.0005961945628578473));
    p = multiply_add_f64(p, x, constant_f64(0.0014544875251000734));
    p = multiply_add_f64(p, x, constant_f64(0.003592333946853345));
    p = multiply_add_f64(p, x, constant_f64(0.008863214146711394));
    p = multiply_add_f64(p, x, constant_f64(0.021869489968976225));
    p = multiply_add_f64(p, x, constant_f64(0.05396825391144054));
    p = multiply_add_f64(p, x, constant_f64(0.13333333333447153));
    return multiply_add_f64(p, x, constant_f64(0.3333333333333253));
}

// arcsin(x) = x + x^3 p(x^2)
f64 arcsin_polynomial_f64(f64 x) {
    f64 p = constant_f64(0.031810453403294824);
    p = multiply_add_f64(p, x, constant_f64(-0.01607383790383481));
    p = multiply_add_f64(p, x, constant_f64(0.01943131839174411));
    p = multiply_add_f64(p, x, constant_f64(0.006563739590418124));
    p = multiply_add_f64(p, x, constant_f64(0.012160885731621687));
    p = multiply_add_f64(p, x, constant_f64(0.013886506972986382));
    p = multiply_add_f64(p, x, constant_f64(0.017359576505477373));
    p = multiply_add_f64(p, x, constant_f64(0.022371766438304318));
    p = multiply_add_f64(p, x, constant_f64(0.030381958797878136));
    p = multiply_add_f64(p, x, constant_f64(0.044642856836047275));
    p = multiply_add_f64(p, x, constant_f64(0.0750000000032883));
    return multiply_add_f64(p, x, constant_f64(0.16666666666665433));
}

// arctan(x) = x + x^3 p(x^2)
f64 arctan_polynomial_f64(f64 x) {
    f64 p = constant_f64(0.0100826203482549);
    p = multiply_add_f64(p, x, constant_f64(-0.027383355414861636));
    p = multiply_add_f64(p, x, constant_f64(0.04183099742305275));
    p = multiply_add_f64(p, x, constant_f64(-0.051207143392301445));
    p = multiply_add_f64(p, x, constant_f64(0.05857988006782397));
    p = multiply_add_f64(p, x, constant_f64(-0.06663761134535458));
    p = multiply_add_f64(p, x, constant_f64(0.07692068653857718));
    p = multiply_add_f64(p, x, constant_f64(-0.09090895876504297));
    p = multiply_add_f64(p, x, constant_f64(0.11111110643283645));
    p = multiply_add_f64(p, x, constant_f64(-0.1428571427595821));
    p = multiply_add_f64(p, x, constant_f64(0.199999999998974));
    return multiply_add_f64(p, x, constant_f64(-0.33333333333332954));
}

// arctan(x) = x - x^3/3 + x^5 p(x^2)
f64 wide_arctan_polynomial_f64(f64 x) {
    f64 p = constant_f64(-0.008494355596241393);
    p = multiply_add_f64(p, x, constant_f64(0.02387185323826878));
    p = multiply_add_f64(p, x, constant_f64(-0.037281062523547494));
    p = multiply_add_f64(p, x, constant_f64(0.0459655982990904));
    p = multiply_add_f64(p, x, constant_f64(-0.05232034734976137));
    p = multiply_add_f64(p, x, constant_f64(0.05878197976227732));
    p = multiply_add_f64(p, x, constant_f64(-0.06666275844898051));
    p = multiply_add_f64(p, x, constant_f64(0.07692282312595512));
    p = multiply_add_f64(p, x, constant_f64(-0.09090907996358376));
    p = multiply_add_f64(p, x, constant_f64(0.11111111081843399));
    p = multiply_add_f64(p, x, constant_f64(-0.14285714285287998));
    return multiply_add_f64(p, x, constant_f64(0.1999999999999752));
}

// sinh(x) = x + x^3 p(x^2)
f64 sinh_polynomial_f64(f64 x) {
    f64 p = constant_f64(7.765916630596675e-13);
    p = multiply_add_f64(p, x, constant_f64(1.6056999965204122e-10));
    p = multiply_add_f64(p, x, constant_f64(2.5052126861989364e-08));
    p = multiply_add_f64(p, x, constant_f64(2.7557319130352524e-06));
    p = multiply_add_f64(p, x, constant_f64(0.00019841269841531245));
    p = multiply_add_f64(p, x, constant_f64(0.00833333333333297));
    return multiply_add_f64(p, x, constant_f64(0.16666666666666669));
}

// tanh(x) = x + x^3 p(x^2)
f64 tanh_polynomial_f64(f64 x) {
    f64 p = constant_f64(-1.481151416427574e-06);
    p = multiply_add_f64(p, x, constant_f64(9.475734444646882e-06));
    p = multiply_add_f64(p, x, constant_f64(-3.358980734401589e-05));
    p = multiply_add_f64(p, x, constant_f64(9.341703226009288e-05));
    p = multiply_add_f64(p, x, constant_f64(-0.0002376041687451404));
    p = multiply_add_f64(p, x, constant_f64(0.0005895528682190714));
    p = multiply_add_f64(p, x, constant_f64(-0.0014557293363984941));
    p = multiply_add_f64(p, x, constant_f64(0.003592111751965614));
    p = multiply_add_f64(p, x, constant_f64(-0.008863233814680542));
    p = multiply_add_f64(p, x, constant_f64(0.021869488419521466));
    p = multiply_add_f64(p, x, constant_f64(-0.05396825396355666));
    p = multiply_add_f64(p, x, constant_f64(0.13333333333323766));
    return multiply_add_f64(p, x, constant_f64(-0.33333333333333265));
}

// erf(x) = x + x p(x^2)
f64 erf_polynomial_f64(f64 x) {
    f64 p = constant_f64(-7.764805895007783e-10);
    p = multiply_add_f64(p, x, constant_f64(1.370256913134439e-08));
    p = multiply_add_f64(p, x, constant_f64(-1.6204216644959769e-07));
    p = multiply_add_f64(p, x, constant_f64(1.6446833684025832e-06));
    p = multiply_add_f64(p, x, constant_f64(-1.4924685750072198e-05));
    p = multiply_add_f64(p, x, constant_f64(0.00012055292035174393));
    p = multiply_add_f64(p, x, constant_f64(-0.0008548325870703971));
    p = multiply_add_f64(p, x, constant_f64(0.005223977604689966));
    p = multiply_add_f64(p, x, constant_f64(-0.02686617064289931));
    p = multiply_add_f64(p, x, constant_f64(0.11283791670942442));
    p = multiply_add_f64(p, x, constant_f64(-0.37612638903183454));
    return multiply_add_f64(p, x, constant_f64(0.12837916709551256));
}

// erfc(1 + x) = exp(p(x))
f64 log_erfc_polynomial_f64(f64 x) {
    f64 p = constant_f64(-4.84682515465115e-12);
    p = multiply_add_f64(p, x, constant_f64(1.1894621842058206e-10));
    p = multiply_add_f64(p, x, constant_f64(-1.3156454027335417e-09));
    p = multiply_add_f64(p, x, constant_f64(8.500724807930974e-09));
    p = multiply_add_f64(p, x, constant_f64(-3.333190060018436e-08));
    p = multiply_add_f64(p, x, constant_f64(5.788551050840831e-08));
    p = multiply_add_f64(p, x, constant_f64(2.0497697575646158e-07));
    p = multiply_add_f64(p, x, constant_f64(-2.1320383690842724e-06));
    p = multiply_add_f64(p, x, constant_f64(9.671310795348565e-06));
    p = multiply_add_f64(p, x, constant_f64(-2.719876824820636e-05));
    p = multiply_add_f64(p, x, constant_f64(2.6296112038726018e-05));
    p = multiply_add_f64(p, x, constant_f64(0.00023731656731880178));
    p = multiply_add_f64(p, x, constant_f64(-0.001977901267500007));
    p = multiply_add_f64(p, x, constant_f64(0.010033825191798334));
    p = multiply_add_f64(p, x, constant_f64(-0.04156109802694058));
    p = multiply_add_f64(p, x, constant_f64(-0.8431072563592646));
    p = multiply_add_f64(p, x, constant_f64(-2.638967514234781));
    return multiply_add_f64(p, x, constant_f64(-1.8496055099332482));
}

// (1 + 2x) exp(x^2) erfc(x) = 1 + p((x - 3) / (x + 3))
f64 erfc_polynomial_f64(f64 x) {
    f64 p = constant_f64(-1.551759447981822e-08);
    p = multiply_add_f64(p, x, constant_f64(2.3046406478893864e-08));
    p = multiply_add_f64(p, x, constant_f64(1.1207967415759873e-07));
    p = multiply_add_f64(p, x, constant_f64(-1.2206687533534807e-07));
    p = multiply_add_f64(p, x, constant_f64(-6.302758742062506e-07));
    p = multiply_add_f64(p, x, constant_f64(3.453147263533568e-07));
    p = multiply_add_f64(p, x, constant_f64(3.4819227658171996e-06));
    p = multiply_add_f64(p, x, constant_f64(-7.274178800125721e-07));
    p = multiply_add_f64(p, x, constant_f64(-2.0104545344558156e-05));
    p = multiply_add_f64(p, x, constant_f64(4.948613817458192e-06));
    p = multiply_add_f64(p, x, constant_f64(0.00012510039384612802));
    p = multiply_add_f64(p, x, constant_f64(-0.00010515969770238887));
    p = multiply_add_f64(p, x, constant_f64(-0.0007798324425531831));
    p = multiply_add_f64(p, x, constant_f64(0.0018886903547094057));
    p = multiply_add_f64(p, x, constant_f64(0.0025293918328350754));
    p = multiply_add_f64(p, x, constant_f64(-0.023770514918908515));
    p = multiply_add_f64(p, x, constant_f64(0.06830802734307043));
    p = multiply_add_f64(p, x, constant_f64(-0.1192736634152725));
    p = multiply_add_f64(p, x, constant_f64(0.12964515870278318));
    p = multiply_add_f64(p, x, constant_f64(-0.047562294353451995));
    p = multiply_add_f64(p, x, constant_f64(-0.13562110612458134));
    return multiply_add_f64(p, x, constant_f64(0.25300805826972966));
}

#define QUARTER_PI_BITS uvec2(0x2168c235u, 0xc90fdaa2u)

// 2/pi, from its whole part on. NVIDIA would copy an array to local memory on every call.
uvec4 two_over_pi_row_f32(int row) {
    uvec4 words = uvec4(0u);
    words = mix(words, uvec4(0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u), bvec4(row == 0));
    words = mix(words, uvec4(0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu), bvec4(row == 1));
    return words;
}

// 2/pi, from its whole part on. NVIDIA would copy an array to local memory on every call.
uvec4 two_over_pi_row_f64(int row) {
    uvec4 words = uvec4(0u);
    words = mix(words, uvec4(0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u), bvec4(row == 0));
    words = mix(words, uvec4(0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu), bvec4(row == 1));
    words = mix(words, uvec4(0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau), bvec4(row == 2));
    words = mix(words, uvec4(0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu, 0xe88235f5u), bvec4(row == 3));
    words = mix(words, uvec4(0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u), bvec4(row == 4));
    words = mix(words, uvec4(0x835339f4u, 0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu), bvec4(row == 5));
    words = mix(words, uvec4(0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu, 0x6d367ecfu), bvec4(row == 6));
    words = mix(words, uvec4(0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u), bvec4(row == 7));
    words = mix(words, uvec4(0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u), bvec4(row == 8));
    words = mix(words, uvec4(0x1f8d5d08u, 0x56033046u, 0xfc7b6babu, 0xf0cfbc20u), bvec4(row == 9));
    return words;
}
