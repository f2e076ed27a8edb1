# Real galaxies from public tables. docs/analyses.md describes each sample, docs/catalogues.md each key.
samples:
  nearby:
    catalogues:
      bai: {source: bai_table1, where: distance is present}
      galex: {source: bai_table2, where: fuv is present, join: {id: pgc, keep: matched}}
      iras: {source: iras_galaxies, where: q60 != L, join: {within_arcsec: 60}}
    id: pgc
    distance: bai.distance
    where: bai.distance > 5
    bands:
      # FUV < 17, in magnitudes that are rounded to 0.01.
      fuv: {column: galex.fuv, unit: ABmag, wavelength: 1530 Angstrom, cut: 16.995}
      tir:
        {column: iras.s60, unit: Jy, wavelength: 60 um, formula: iras_60, cut: 0.6, depth: 0.6, if_missing: limit}
    marginals: z0
    paper_rho: [0.95, 0.04]
    notes:
      - The catalogue is also cut by optical size (D25 > 1′), so it gives no number or SFR density,
        and freely fitted marginals describe only these galaxies.
      - IRAS point-source fluxes miss part of a large galaxy, and a few bright extended galaxies get false limits.

  goods_s_z07: &goods_s
    source: goods_s_3dhst
    z_range: [0.6, 0.8]
    bands:
      # The magnitudes hold at 1600 (1 + z) Å, which is what a flat spectrum's K-correction gives.
      fuv: &goods_s_fuv
        column: l1600
        unit: Lsun
        wavelength: 1600 Angstrom
        spectral_index: 0
        cut: 25.3 ABmag
        depth: 27.0 ABmag
        if_missing: drop
      tir: &goods_s_tir
        column: f24
        scale: 0.3631  # µJy for each catalogue unit
        unit: uJy
        wavelength: 24 um
        formula: mips_15
        cut: 25
        depth: 25
        if_missing: drop
    marginals: z0.7
    paper_rho: [0.91, 0.06]
    variants:
      the other MIPS formula: {bands: {tir: {formula: mips_12}}}
    notes:
      - L_FUV comes from a template fit at rest-frame 1600 Å, not from GALEX or U-band photometry.
      - AGN are not removed.
      - The 3D-HST files are a preselection, of good photometry and a redshift half-width under 0.1.

  goods_s_z10:
    <<: *goods_s
    z_range: [0.8, 1.2]
    bands:
      fuv: {<<: *goods_s_fuv, cut: 24.3 ABmag}
      tir: {<<: *goods_s_tir, formula: mips_12}
    marginals: z1.0
    paper_rho: [0.86, 0.05]
    variants:
      the other MIPS formula: {bands: {tir: {formula: mips_15}}}

  3dhst:
    # Each 24 µm limit is five times the field's median error, in µJy.
    fields:
      goods_s:
        catalogues: {photometry: {source: goods_s_photometry}, masses: {source: goods_s_masses, join: {id: id}}}
        area_deg2: 0.0475
        columns: {limit24: 16}
      goods_n:
        catalogues: {photometry: {source: goods_n_photometry}, masses: {source: goods_n_masses, join: {id: id}}}
        area_deg2: 0.0438
        columns: {limit24: 18}
      uds:
        catalogues: {photometry: {source: uds_photometry}, masses: {source: uds_masses, join: {id: id}}}
        area_deg2: 0.0531
        columns: {limit24: 43}
    id: photometry.id
    redshift_bins: [0.5, 0.8, 1.2, 1.8, 2.5]
    columns:
      ujy: 0.3631 * f24
      ujy_err: 0.3631 * f24_err
      wuyts08: {source: wuyts08_conversion, x: z, y: per_mjy_24, at: z}
      # L_TIR for 1 µJy at 24 µm, for H0 = 70. The catalogue's own L_IR (Whitaker et al. 2014) is 1.06 to 1.08 times
      # the template's. Unlike that column, the curve also gives the limits.
      per_ujy: 1.07e-3 * wuyts08
    bands:
      # In steps of 0.25 mag, the counts of each redshift bin rise as far as this cut. In the next step they fall at z > 1.8.
      fuv: {<<: *goods_s_fuv, cut: 25.5 ABmag}
      tir:
        column: per_ujy * ujy
        unit: Lsun
        cut: per_ujy * limit24
        depth: per_ujy * limit24
        error: per_ujy * ujy_err
        # At the edges of the images the errors fall to nothing, or exceed a flux that passes the cut.
        covered_if: [ujy_err > 1, ujy_err < ujy or ujy < limit24]
        if_missing: drop
      mstar: {column: log_mstar, unit: log Msun}
    relations: []
    # The variants take their fluxes as exact, which makes them five times quicker to fit.
    variants:
      L_TIR from mips_12:
        bands:
          tir: &from_mips
            column: ujy
            unit: uJy
            wavelength: 24 um
            cut: limit24
            depth: limit24
            error: null
            formula: mips_12
            confirm: formula
      L_TIR from mips_15:
        bands: {tir: {<<: *from_mips, formula: mips_15}}
    notes:
      - L_FUV comes from a template fit at rest-frame 1600 Å, not from GALEX or U-band photometry.
      - The 24 µm fluxes have their errors. Redshifts, masses and L_FUV are taken as exact.
      - AGN are not removed, but the brightest quasars are set aside as outliers.
      - Below a limit in stellar mass, the 3D-HST files hold only galaxies with a redshift half-width under 0.25.

  rbgs:
    source: rbgs
    distance: {column: distance, kind: comoving, h0: 75}
    area_deg2: 37657.5  # |b| > 5°
    bands:
      l60: {column: s60, unit: Jy, wavelength: 60 um, cut: 5.24}
    marginals: z0
    published: {l60: {source: lf60_takeuchi03}}

  xgass:
    catalogues:
      xgass: {source: xgass}
      xcold_gass: {source: xcold_gass, join: {id: id, keep: matched}}
    redshift: xgass.z
    bands:
      mstar: {column: xgass.log_mstar, unit: log Msun}
      hi: {column: log_mhi, unit: log Msun, limit_if: hi_source == 4, depth_follows: mstar}
      h2: {column: log_mh2, unit: log Msun, limit_if: co_flag == 2, limit: log_mh2_limit, depth_follows: mstar}
    carry: {xgass_weight: xgass.weight}
    marginals: masses
    given: mstar
    quantities:
      gas_phases: {correlate: [hi, h2], at: {mstar: [9.25, 9.5, 10, 10.5, 11]}, label: Correlation of HI and H2}
    vine:
      compare:
        paper: {order: [h2, mstar, hi], pairs: {"h2,mstar": bb8, "h2,hi": frank, "mstar,hi|h2": student}}
        gaussian: {order: [mstar, hi, h2], families: [gaussian]}
    notes:
      - Selected on stellar mass alone, and fitted unweighted.
      - Masses are as published. H2 probably includes helium; HI does not.

  alfalfa:
    source: alfalfa
    position: [ra, dec]
    distance: distance
    where:
      - code == 1
      - cz < 15000
      - 0 < dec < 36
      - 112.5 < ra < 247.5 or ra > 330 or ra < 45
      - 2.356e5 * distance ** 2 * flux > 1e6
    area_deg2: 6900
    bands:
      hi:
        column: flux
        unit: Jy km/s
        formula: hi_mass
        # The 50% completeness limit of Haynes et al. 2011.
        cut: {follows: w50, points: [[10, 0.19634], [316.228, 1.10408], [1000, 3.4914]]}
      # W50 > 16, in widths that are rounded to 1 km/s.
      w50: {column: w50, unit: km/s, label: "$W_{50}$", cut: 16.5}
    published: {hi: {source: himf_jones18}}
    notes:
      - The 50% completeness limit is taken as a sharp cut, and fluxes, widths and distances as exact.
      - Widths are as observed, with no correction for inclination.
