# Every catalogue that an analysis can obtain. docs/sources.md explains the keys and says what was verified.
# Mend or add a source under `sources:` in your own config; mappings merge key by key.

# Public files, pinned by checksum.

bai_table1:
  service: file
  url: https://raw.githubusercontent.com/bwgref/duet-astro/4fe3358bb927c0f03de1b75c01ddf2379b5771b3/astroduet/data/bai_data/Table1.txt
  sha256: f4afe321c74337b5b8a1812e58906bc47e23c7e19be9044babfb714fbc5b990d
  saved_as: bai2015/Table1.txt
  rows: 4138
  citation: Bai et al. 2015, ApJS 220, 6
  columns:
    pgc: {names: [PGC]}
    ra: {sexagesimal: [RAh, RAm, RAs], unit: deg}
    dec: {sexagesimal: [DE-, DEd, DEm, DEs], unit: deg}
    diameter: {names: [MajAxis], unit: arcmin}
    distance: {names: [Dis], unit: Mpc}

bai_table2:
  service: file
  url: https://raw.githubusercontent.com/bwgref/duet-astro/4fe3358bb927c0f03de1b75c01ddf2379b5771b3/astroduet/data/bai_data/Table2.txt
  sha256: 64975adc8b57b651e5287cde32e2a64c82841b730008c119fb57d7804230b997
  saved_as: bai2015/Table2.txt
  rows: 4138
  citation: Bai et al. 2015, ApJS 220, 6
  columns:
    pgc: {names: [PGC]}
    # AB, already corrected for Galactic extinction.
    fuv: {names: [AsyFUV], unit: mag}
    fuv_err: {names: [e_AsyFUV], unit: mag}
    nuv: {names: [AsyNUV], unit: mag}

iras_galaxies:
  service: file
  url: https://raw.githubusercontent.com/LiaHowie/NCL-PHY3025-2024-Group1/ef1102ebc78de14c958d8570e0f62f7806ee1bf6/table_irsa_catalog_search_results.csv
  sha256: 025f3c40a5954aec5d1835f37de544718ff01cd69a06f2e5f7d5b74dce85df73
  saved_as: iras-galaxies/table_irsa_catalog_search_results.csv
  rows: 11444
  citation: Fullmer & Lonsdale 1989, Cataloged Galaxies and Quasars Observed in the IRAS Survey (VII/113)
  columns:
    id: {names: [galname], text: true}
    ra: {names: [ra], unit: deg}
    dec: {names: [dec], unit: deg}
    s60: {names: [fnu_60], unit: Jy}
    q60: {names: [fqual_60], text: true}  # L marks an upper limit

goods_s_3dhst: &hst
  service: file
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/704962cb4775e6e388923d1abc58e5d351833933/data/3dhst/GOODSS_huge.dat
  sha256: 69f5c6942b78c3790a2d5709217eed252a30c82bde9cd1af88c078e5fc5e356a
  saved_as: 3dhst/GOODSS_huge.dat
  rows: 15843
  citation: Skelton et al. 2014, ApJS 214, 24; Whitaker et al. 2014, ApJ 795, 104; Momcheva et al. 2016, ApJS 225, 27
  columns:
    id: {names: [phot_id]}
    z: {names: [z_best]}
    l1600: {names: [L_1600], nulls: [-99]}  # νLν in solar luminosities
    f24: {names: [f24tot]}  # AB zero point 25
    f24_err: {names: [ef24tot]}

wuyts08_conversion:
  service: file
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/3302b791b638724d299aaf867f3808a92735e64e/data/Wuyts08_conversion.txt
  sha256: 4ac7ca8eee212bf64c8edb58aea9dbf93dc5aaf8bc0cca2830fcfeb43536788a
  saved_as: 3dhst/Wuyts08_conversion.txt
  format: no_header
  rows: 500
  citation: Wuyts et al. 2008, ApJ 682, 985
  columns:
    z: {names: [col1]}
    per_mjy_24: {names: [col2]}  # L_IR in solar luminosities, for 1 mJy at 24 µm

goods_n_3dhst:
  <<: *hst
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/704962cb4775e6e388923d1abc58e5d351833933/data/3dhst/GOODSN_huge.dat
  sha256: ed25f9a1eec60ded73d5909388d9587e706ff14b565ec05eb2d8392ef6458e1e
  saved_as: 3dhst/GOODSN_huge.dat
  rows: 11076

uds_3dhst:
  <<: *hst
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/704962cb4775e6e388923d1abc58e5d351833933/data/3dhst/UDS_huge.dat
  sha256: 93cea929be4b64c595f025dc0af5a9b98b4db3194f3593115df83e93f9d124d9
  saved_as: 3dhst/UDS_huge.dat
  rows: 11316

# These hold every galaxy with good photometry above a mass limit, at z = 0.5 to 3, and most of the fainter ones.
goods_s_photometry: &photometry
  <<: *hst
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/3302b791b638724d299aaf867f3808a92735e64e/data/3dhst/GOODSS_td_new.dat
  sha256: 81a21d347a52b31c1bbe88c337c7b5c5e16c4a03b909e3eb4f6866c6f372c2c2
  saved_as: 3dhst/GOODSS_td_new.dat
  rows: 12950
  columns:
    id: {names: [phot_id]}
    z: {names: [z_best]}
    z_p16: {names: [z_best_l68]}
    z_p84: {names: [z_best_u68]}
    l1600: {names: [L_1600], nulls: [-99]}  # νLν in solar luminosities
    f24: {names: [f24tot]}  # AB zero point 25
    f24_err: {names: [ef24tot]}
    uvj: {names: [uvj]}  # 1 and 2 are star-forming, and 3 is quiescent

goods_n_photometry:
  <<: *photometry
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/3302b791b638724d299aaf867f3808a92735e64e/data/3dhst/GOODSN_td_new.dat
  sha256: 507611938534892089e48be42158fa07fd0902b2439f53f1a94da99f01d7121d
  saved_as: 3dhst/GOODSN_td_new.dat
  rows: 11496

uds_photometry:
  <<: *photometry
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/3302b791b638724d299aaf867f3808a92735e64e/data/3dhst/UDS_td_new.dat
  sha256: e50668b22bbf08747ebe70186f6aad8af05fa5b50c42116e580b16fd2cdf1b83
  saved_as: 3dhst/UDS_td_new.dat
  rows: 12348

goods_s_masses: &masses
  <<: *hst
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/3302b791b638724d299aaf867f3808a92735e64e/data/3dhst/GOODSS_td_new.fout
  sha256: ecf46b0c6a443ed22edd72bb72c1961676ceb8d12272aad6191671a18cbc1334
  saved_as: 3dhst/GOODSS_td_new.fout
  rows: 12950
  columns:
    id: {names: [id]}
    log_mstar: {names: [lmass]}

goods_n_masses:
  <<: *masses
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/3302b791b638724d299aaf867f3808a92735e64e/data/3dhst/GOODSN_td_new.fout
  sha256: 5b3bf54ccd44c01a0347a8c1321df2fecb6572b3cb1e184ca3cd5d14fd6919d8
  saved_as: 3dhst/GOODSN_td_new.fout
  rows: 11496

uds_masses:
  <<: *masses
  url: https://raw.githubusercontent.com/jrleja/prospector_alpha/3302b791b638724d299aaf867f3808a92735e64e/data/3dhst/UDS_td_new.fout
  sha256: ad22e8166c56d81083f1923f3f4e9baceb97cb2ed804e97e46b2bc01a17d6d7a
  saved_as: 3dhst/UDS_td_new.fout
  rows: 12348

rbgs:
  service: file
  url: https://raw.githubusercontent.com/akleroy/galbase/e0038ab32f8c9771852c48bdf0c73f01f55c41cd/gal_data/iras_rgbs.txt
  sha256: 41590cfa5f6397b701e2273faf78fa35210b3f66110f374301cd9a5553f93c5d
  saved_as: rbgs/iras_rgbs.txt
  rows: 629
  citation: Sanders et al. 2003, AJ 126, 1607
  columns:
    id: {names: [CName], text: true}
    glat: {names: [GLAT], unit: deg}
    s60: {names: [60F], unit: Jy}
    cz: {names: [cz], unit: km/s}
    distance: {names: [Dist], unit: Mpc}  # proper, for H0 = 75

alfalfa:
  service: file
  url: https://raw.githubusercontent.com/Ezequiel92/experimental_data/c8f8d7807b5b3b4e7f043c52353d154881796909/alfalfa/data/a100.code12.table2.190808.csv
  sha256: a029d2786d0c41098777f1c2a17d2a4c993d1654a5144618b7998a537d6bdcd6
  saved_as: alfalfa/a100.code12.table2.190808.csv
  rows: 31502
  citation: Haynes et al. 2018, ApJ 861, 49
  columns:
    id: {names: [AGCNr]}
    ra: {names: [RAdeg_HI], unit: deg}
    dec: {names: [DECdeg_HI], unit: deg}
    cz: {names: [Vhelio], unit: km/s}
    w50: {names: [W50], unit: km/s}
    flux: {names: [HIflux], unit: Jy km/s}
    distance: {names: [Dist], unit: Mpc}  # for H0 = 70
    code: {names: [HIcode]}  # 1 is a secure detection

durbala:
  service: file
  url: https://raw.githubusercontent.com/Ezequiel92/experimental_data/c8f8d7807b5b3b4e7f043c52353d154881796909/alfalfa/data/durbala2020-table2.21-Sep-2020.fits
  sha256: e5548ea6f9b7c9918c428a0b42dcb364a7e6af7d1bca2043abc13c0e9b8c6ef0
  saved_as: alfalfa/durbala2020-table2.21-Sep-2020.fits
  rows: 31501
  citation: Durbala et al. 2020, AJ 160, 271
  columns:
    id: {names: [AGC]}
    log_mstar: {names: [logMstarTaylor]}

xgass:
  service: file
  url: https://raw.githubusercontent.com/psahds/H2Project/3516bf9f54ed4f155684aa7555847fff58ae93b3/Survey_Data/xGASS_representative_sample.fits
  sha256: 2b7ba7fc6202f6879fdfcce76f8f3d8fcf3d2effd677747275212c382be3deb4
  saved_as: xgass/xGASS_representative_sample.fits
  rows: 1179
  citation: Catinella et al. 2018, MNRAS 476, 875
  columns:
    id: {names: [GASS]}
    z: {names: [zSDSS]}
    log_mstar: {names: [lgMstar], nulls: [-99]}
    log_mhi: {names: [lgMHI], nulls: [-99]}
    hi_source: {names: [HIsrc]}  # 4 makes log_mhi an upper limit
    weight: {names: [weight]}

xcold_gass:
  service: file
  url: https://raw.githubusercontent.com/psahds/H2Project/3516bf9f54ed4f155684aa7555847fff58ae93b3/Survey_Data/xCOLDGASS_PubCat.fits
  sha256: 81d67c6d1b8f76c2e6eabd63ad163101ff4778f3aee2eac6ae3925161334bd40
  saved_as: xgass/xCOLDGASS_PubCat.fits
  rows: 532
  citation: Saintonge et al. 2017, ApJS 233, 22
  columns:
    id: {names: [ID]}
    z: {names: [Z_SDSS]}
    log_mstar: {names: [LOGMSTAR]}
    log_mh2: {names: [LOGMH2], nulls: [0]}
    log_mh2_err: {names: [LOGMH2_ERR]}
    log_mh2_limit: {names: [LIM_LOGMH2]}
    co_flag: {names: [FLAG_CO]}  # 2 is a non-detection
    weight: {names: [WEIGHT]}

feldmann:
  service: file
  url: https://raw.githubusercontent.com/Ezequiel92/experimental_data/c8f8d7807b5b3b4e7f043c52353d154881796909/feldmann_2020/data/supplementary_data_5.csv
  sha256: 1e100d6d647d151e601a7cc5927a487b4d4529d4f51b6750edc663e39c883d7c
  saved_as: xgass/supplementary_data_5.csv
  rows: 1234
  citation: Feldmann 2020, Communications Physics 3, 226

zcosmos:
  service: file
  url: https://raw.githubusercontent.com/mjc18/data_high-z_mock/477f4af26a99d7d4149ec794887c87c7dd769a1f/data/zcosmos_sample.fits
  sha256: e8854cc1730a441e5f038798c058d0292d618ce3eef5ce08eeb69ea60a822097
  saved_as: zcosmos/zcosmos_sample.fits
  rows: 17999
  citation: Lilly et al. 2009, ApJS 184, 218; Meng et al. 2020, arXiv:2008.13733
  columns:
    id: {names: [ID]}
    ra: {names: [RA], unit: deg}
    dec: {names: [Dec], unit: deg}
    z: {names: [z_spec]}
    type: {names: [Type]}
    flag: {names: [Flag]}
    central: {names: [Center_region]}
    weight: {names: [Weight]}
    i_mag: {names: [m_I], unit: mag}
    mstar: {names: [Mass]}  # solar masses

# Each X-ray survey has a list of sources, and the area over which each flux would have been found.
xray_aegis: &xray
  service: file
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/AEGIS_input.fits
  sha256: ae68747a9ed045b05e9ae99d95c4d6391a4511efc68d96c3264a042eeafdbd58
  saved_as: xray/AEGIS_input.fits
  rows: 244
  citation: Fotopoulou et al. 2016, A&A 587, A142

xray_aegis_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/AEGIS_acurve.fits
  sha256: e324e1bf259e4cecb12237c55a262df37bb477300581733df1dd36ba1b276a1e
  saved_as: xray/AEGIS_acurve.fits
  rows: 537

xray_chandra_cdfs:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/Chandra_CDFS_input.fits
  sha256: bc25f08333d84622a167a54c29d8c04f4861827819712fb7ec5e5ef6b2ffa7a7
  saved_as: xray/Chandra_CDFS_input.fits
  rows: 195

xray_chandra_cdfs_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/Chandra_CDFS_acurve.fits
  sha256: 71de6a7a41952b3eb1c60f1974f4ea91cc0bd159c1dbcaa75a90482fc650dde1
  saved_as: xray/Chandra_CDFS_acurve.fits
  rows: 801

xray_chandra_cosmos:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/Chandra_COSMOS_input.fits
  sha256: f2daa72a5662b62bbe9b9cd064adbd8d92572ae6b86e087826c07ef05e2cf0ff
  saved_as: xray/Chandra_COSMOS_input.fits
  rows: 357

xray_chandra_cosmos_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/Chandra_COSMOS_acurve.fits
  sha256: 8d511c4777dba7d262d85bd55b26f689e09a90f441fa7b155f3d147086340ba7
  saved_as: xray/Chandra_COSMOS_acurve.fits
  rows: 801

xray_hbss:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/HBSS_input.fits
  sha256: 04e4c12c4bc736809b85cc8ba96af66ae4e7c04c342a2617fe0a60f3cbb93c40
  saved_as: xray/HBSS_input.fits
  rows: 64

xray_hbss_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/HBSS_acurve.fits
  sha256: caf469a3129ec758c95d35cd7afaae41da76f04d353e3c70a43085231e4ca944
  saved_as: xray/HBSS_acurve.fits
  rows: 3

xray_lh:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/LH_input.fits
  sha256: 30ea825cfe38616bea0487a67dee078e5c56ed3f781301429d11471150026394
  saved_as: xray/LH_input.fits
  rows: 88

xray_lh_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/LH_acurve.fits
  sha256: 4e7e2b580c145096f3a525f5099a7d5af03742ef1fccf05f0e7e57c430d87588
  saved_as: xray/LH_acurve.fits
  rows: 62

xray_maxi:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/MAXI_input.fits
  sha256: e055ceb4c3f16f2780a99075496aeb434e243e6e8758ca32beef4e135807ff3a
  saved_as: xray/MAXI_input.fits
  rows: 22

xray_maxi_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/MAXI_acurve.fits
  sha256: a323367ac1ef518c7e695d617a6e854a80aa57edb0df31ca2cac904147f5d289
  saved_as: xray/MAXI_acurve.fits
  rows: 50

xray_xmm_cdfs:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/XMM_CDFS_input.fits
  sha256: 7f0b4e2dec7f3f8fb26240a58b81f5db7fedc263b1c373361811acc729353085
  saved_as: xray/XMM_CDFS_input.fits
  rows: 30

xray_xmm_cdfs_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/XMM_CDFS_acurve.fits
  sha256: 36f8b9066daec7bfadab9a9c148a85bca99d772d4c5798eaa995e0ba83d5d964
  saved_as: xray/XMM_CDFS_acurve.fits
  rows: 9

xray_xmm_cosmos:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/XMM_COSMOS_input.fits
  sha256: 5f31df74e1a3aebaf8b2103a544955e52f437ebfc7ba3e6232e28fe3d4909aff
  saved_as: xray/XMM_COSMOS_input.fits
  rows: 115

xray_xmm_cosmos_area:
  <<: *xray
  url: https://raw.githubusercontent.com/SFotopoulou/luminosity_function/2d8efc1977f7b98fb69985a124b0e8ff776d6571/input_files/XMM_COSMOS_acurve.fits
  sha256: 6a0df8007997ef24ab36a6a98ac0029fbd268e803743a11227a24cb9a0bb09f4
  saved_as: xray/XMM_COSMOS_acurve.fits
  rows: 14

lf60_takeuchi03:
  service: file
  url: https://raw.githubusercontent.com/ICRAR/shark/cc7085fe5e65dba60ceb68b80d0f93360743215b/data/lf/lf60_EEP_takeuchi03.data
  sha256: 81fe6a91ce88903c4399a0c92fbed21422fd206c1df509f7c5ef21edc25391c6
  saved_as: published-functions/lf60_EEP_takeuchi03.data
  rows: 44
  citation: Takeuchi, Yoshikawa & Ishii 2003, ApJ 587, L89
  columns:
    luminosity: {names: [col1]}  # νLν in solar luminosities, h = 0.7
    phi: {names: [col2]}  # per Mpc³ and dex
    phi_err: {names: [col3]}

himf_jones18:
  service: file
  url: https://raw.githubusercontent.com/ICRAR/shark/cc7085fe5e65dba60ceb68b80d0f93360743215b/data/mf/GasMF/HIMF_Jones18.dat
  sha256: 23769585e16f17edc7cf693fae80122875857cc17d94da583b9b3daaaa939f74
  saved_as: published-functions/HIMF_Jones18.dat
  rows: 23
  format: no_header
  citation: Jones et al. 2018, MNRAS 477, 2
  columns:
    log_l: {names: [col1]}  # solar masses, h = 0.7
    log_phi: {names: [col2]}  # per Mpc³ and dex
    log_phi_low: {names: [col3]}
    log_phi_high: {names: [col4]}

# Archives: the local samples.

akari_fis:
  service: tap
  url: &vizier_tap https://tapvizier.cds.unistra.fr/TAPVizieR/tap
  id: II/298/fis
  split: {column: objID, from: 3000001, to: 3427072, parts: 9}
  rows: 427071
  citation: Yamamura et al. 2010, AKARI/FIS Bright Source Catalogue version 1 (II/298)
  columns:
    id: {names: [objID]}
    ra: {names: [RAJ2000], unit: deg}
    dec: {names: [DEJ2000], unit: deg}
    # Only quality 3 is a reliable flux, and 1 is not an upper limit.
    s90: {names: [S90], unit: Jy, nulls: [-999.9]}
    s90_err: {names: [e_S90], unit: Jy, nulls: [-99.9]}
    q90: {names: [q_S90]}
    s140: {names: [S140], unit: Jy, nulls: [-999.9]}
    s140_err: {names: [e_S140], unit: Jy, nulls: [-99.9]}
    q140: {names: [q_S140]}

iifscz:
  service: vizier
  url: &vizier https://vizier.cds.unistra.fr/viz-bin
  id: J/MNRAS/398/109/iifsczv4
  rows: 60303
  citation: Wang & Rowan-Robinson 2009, MNRAS 398, 109
  columns:
    ra: &vizier_ra {names: [_RAJ2000], unit: deg}
    dec: &vizier_dec {names: [_DEJ2000], unit: deg}
    z: {names: [z, zbest, zadopt], above: 0}
    s60: {names: [S60um], unit: Jy, above: 0}
    s100: {names: [S100um], unit: Jy, above: 0}
    q100: {names: [q_S100um, q_S100, nq4]}  # 1 marks an upper limit

pscz:
  service: tap
  url: https://heasarc.gsfc.nasa.gov/xamin/vo/tap
  id: iraspscz
  rows: 18411
  citation: Saunders et al. 2000, MNRAS 317, 55
  columns:
    id: {names: [name], text: true}
    ra: {names: [ra], unit: deg}
    dec: {names: [dec], unit: deg}
    s60: {names: [flux_60um], unit: Jy, above: 0}
    cz: {names: [radial_velocity], unit: km/s, above: 0}
    class: {names: [optical_class_code], text: true}  # galaxies start with g

iras_fsc:
  service: vizier  # TAP has only its B1950 positions
  url: *vizier
  id: II/156A/main
  rows: 173044
  citation: Moshir et al. 1990, IRAS Faint Source Catalog version 2.0 (II/156A)
  columns:
    ra: *vizier_ra
    dec: *vizier_dec
    s60: {names: [Fnu60], unit: Jy}
    s60_err: {names: [e_Fnu60], unit: "%"}
    q60: {names: [q_Fnu60]}  # 1 marks an upper limit

hecate:
  service: tap
  url: *vizier_tap
  id: J/MNRAS/506/1896/hecate
  split: {column: RAJ2000, from: 0, to: 360, parts: 18}
  rows: [200000, 210000]
  citation: Kovlakas et al. 2021, MNRAS 506, 1896
  columns:
    pgc: {names: [PGC]}
    ra: {names: [RAJ2000], unit: deg}
    dec: {names: [DEJ2000], unit: deg}
    cz: {names: [HRV], unit: km/s, above: 0}

leda_large:
  service: tap
  url: *vizier_tap
  id: VII/237/pgc
  where: logD25 >= 1 AND logD25 < 9  # at least 1 arcmin, and no null code
  citation: Paturel et al. 2003, A&A 412, 45
  columns:
    pgc: {names: [PGC]}
    ra: {names: [RAJ2000], unit: deg}
    dec: {names: [DEJ2000], unit: deg}
    log_d25: {names: [logD25]}  # of the diameter in 0.1 arcmin

galex_atlas:
  service: vizier
  url: *vizier
  id: J/ApJS/173/185/galex
  rows: [1000, 1100]
  citation: Gil de Paz et al. 2007, ApJS 173, 185
  columns:
    ra: *vizier_ra
    dec: *vizier_dec
    # AB. The recipes take it as corrected for Galactic extinction, and the run tests that.
    fuv: {names: [asyFUV], unit: mag, above: 0, below: 90}
    fuv_err: {names: [e_asyFUV], unit: mag}
    nuv: {names: [asyNUV], unit: mag, above: 0, below: 90}

galex_iifscz:
  <<: &guvcat
    service: xmatch
    url: https://cdsxmatch.cds.unistra.fr/xmatch/api/v1/sync
    id: II/335/galex_ais
    citation: Bianchi, Shiao & Thilker 2017, ApJS 230, 24
    columns:
      ra: {names: [RAJ2000, RAdeg], unit: deg}
      dec: {names: [DEJ2000, DEdeg], unit: deg}
      # AB, not corrected for Galactic extinction.
      fuv: {names: [FUVmag, FUV], unit: mag, above: 0, below: 90}
      fuv_err: {names: [e_FUVmag, e_FUV], unit: mag, above: 0, below: 90}
      nuv: {names: [NUVmag, NUV], unit: mag, above: 0, below: 90}
      ebv: {names: [E(B-V)], unit: mag}
      field_ra: {names: [RAfdeg], unit: deg}
      field_dec: {names: [DEfdeg], unit: deg}
  around: {iifscz: 45, leda_large: 45}

galex_local:
  <<: *guvcat
  around: {pscz: 45, hecate: 45, leda_large: 45}

sdss_footprint:
  service: moc
  url: https://alasky.unistra.fr/MocServer/query
  id: CDS/P/SDSS9/r
  order: 10
  sky_fraction: [0.33, 0.40]
  citation: Ahn et al. 2012, ApJS 203, 21; coverage map by the CDS

# Archives: the Chandra Deep Field South.

combo17:
  service: vizier
  url: *vizier
  id: II/253A/table3
  rows: 63501
  citation: Wolf et al. 2004, A&A 421, 913; Wolf et al. 2008, A&A 492, 933
  columns:
    id: {names: [Seq]}
    ra: *vizier_ra
    dec: *vizier_dec
    z: {names: [MC_z], above: 0}
    class: {names: [MC_class], text: true}
    rmag: {names: [Rmag], unit: mag}

fireworks:
  service: vizier
  url: *vizier
  id: J/ApJ/682/985/catalog
  rows: [6200, 6400]
  citation: Wuyts et al. 2008, ApJ 682, 985
  columns:
    id: {names: [Seq]}
    ra: *vizier_ra
    dec: *vizier_dec
    # u and ks are measured in one aperture; ks_total / ks scales that to the whole galaxy.
    u: {names: [FU38], unit: uJy}
    u_err: {names: [e_FU38], unit: uJy, above: 0}
    ks: {names: [FKs], unit: uJy}
    ks_total: {names: [FKs.t], unit: uJy}
    f24: {names: [F24.t], unit: uJy}
    f24_err: {names: [e_F24.t], unit: uJy, above: 0}  # absent where MIPS did not observe

galex_cdfs:
  service: mast
  url: https://mast.stsci.edu
  id: Galex
  cone: {ra: 53.122, dec: -27.805, radius_deg: 0.18}
  citation: Morrissey et al. 2007, ApJS 173, 682
  columns:
    ra: {names: [ra], unit: deg}
    dec: {names: [dec], unit: deg}
    nuv: {names: [nuv_mag], unit: mag, above: 0, below: 90}  # AB, not corrected for Galactic extinction
    nuv_err: {names: [nuv_magerr], unit: mag, above: 0, below: 90}
    ebv: {names: [e_bv], unit: mag}
    survey: {names: [survey], text: true}  # DIS marks the deep tiles
