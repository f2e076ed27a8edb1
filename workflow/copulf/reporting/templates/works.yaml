# The works behind each method, and behind each set of published marginals, by band.
methods:
  copula: Takeuchi et al. 2012, Earth, Planets and Space, doi:10.5047/eps.2012.06.008
  vine: Takeuchi & Kono 2020, MNRAS 498, 4365
  function: Sandage, Tammann & Yahil 1979, ApJ 232, 352
  vmax: Schmidt 1968, ApJ 151, 393
  fields: Avni & Bahcall 1980, ApJ 235, 694
  swml: Efstathiou, Ellis & Peterson 1988, MNRAS 232, 431
  bivariate_swml: Loveday 2000, MNRAS 312, 557
  c_minus: Lynden-Bell 1971, MNRAS 155, 95
  sfr: Kennicutt & Evans 2012, ARA&A 50, 531
  history: Madau & Dickinson 2014, ARA&A 52, 415

marginals:
  z0:
    fuv: ["Wyder et al. 2005, ApJ 619, L15"]
    tir: [&iras "Takeuchi, Yoshikawa & Ishii 2003, ApJ 587, L89"]
    l60: [*iras]
  z0.7: &distant
    fuv: ["Arnouts et al. 2005, ApJ 619, L43"]
    tir: [*iras, "Le Floc'h et al. 2005, ApJ 632, 169"]
  z1.0: *distant
  masses:
    mstar: ["D'Souza, Vegetti & Kauffmann 2015, MNRAS 454, 4027"]
    hi: ["Jones et al. 2018, MNRAS 477, 2"]
    h2: ["Keres, Yun & Young 2003, ApJ 582, 659", "Obreschkow & Rawlings 2009, MNRAS 394, 1857"]
