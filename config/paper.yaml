# The samples of Takeuchi et al. 2012, from the live archives.
# docs/analyses.md describes each sample, docs/catalogues.md each key.
samples:
  iras_galex:
    catalogues:
      hecate: {source: hecate, position_error: 1}
      pscz: {source: pscz, where: class starts with g, position_error: 13, join: {within_arcsec: 90, keep: union}}
      # The centres of large galaxies, on which the other lists can be far off.
      large: &large {source: leda_large, position_error: 1, diameter: 6 * 10 ** log_d25, join: {within_arcsec: 300}}
      fsc: {source: iras_fsc, where: q60 != 1, position_error: 13, join: {within_arcsec: 90, missed: 0.01}}
      galex:
        source: galex_local
        where: fuv is present
        position_error: 0.6
        join: &at_centre {within_arcsec: 45, to: large, brightness: nuv, missed: 0.01, density_within_arcsec: 45}
      atlas: &atlas {source: galex_atlas, position_error: 2, join: &whole_galaxy {within_arcsec: 300, to: large}}
      bai_positions: &bai_positions {source: bai_table1, position_error: 1, diameter: diameter, join: *whole_galaxy}
      bai: &bai {source: bai_table2, join: {id: [bai_positions.pgc, pgc]}}
      # No archive has these surveys' masks. A neighbour shows that a survey looked.
      galex_nearby: {source: galex_local, join: {nearest_arcsec: 180}}
      fsc_nearby: {source: iras_fsc, join: {nearest_arcsec: 3600}}
      pscz_nearby: {source: pscz, join: {nearest_arcsec: 9000}}
    id: [hecate.pgc, pscz.id]
    velocity: [hecate.cz, pscz.cz]
    z_range: [0.002, 0.05]
    bands:
      fuv:
        <<: &galex_fuv
          column: [atlas.fuv, bai.fuv, galex.fuv]
          error: [atlas.fuv_err, bai.fuv_err, "hypot(galex.fuv_err, 0.05)"]  # with that of the calibration
          unit: ABmag
          wavelength: 1530 Angstrom
          extinction: {ebv: galex_nearby.ebv, per_ebv: 8.24, already_in: [atlas.fuv, bai.fuv]}
          covered_if:
            - within 0.55 deg of galex_nearby.field_ra, galex_nearby.field_dec
            - galex_nearby.ebv is present
          depth: 19.9
          if_missing: limit
        cut: 17
        selects_below_z: 0.0467  # HECATE ends at 14,000 km/s
      tir:
        column: [pscz.s60, fsc.s60]
        error: [0.1 * pscz.s60, fsc.s60_err]
        unit: Jy
        wavelength: 60 um
        formula: iras_60
        covered_if: fsc_nearby is matched
        depth: 0.36
        if_missing: limit
        cut: 0.6
        selects_if: pscz_nearby is matched
    flags: &flags
      fuv_may_be_shredded: [large is matched, atlas.fuv is missing, bai.fuv is missing]
    marginals: z0
    paper_rho: [0.95, 0.04]
    notes:
      - &pipeline_note Catalogued GALEX fluxes replace the paper's own measurements. The pipeline shreds large galaxies;
        those with no whole-galaxy photometry are flagged in fuv_may_be_shredded.
      - HECATE replaces HyperLEDA and NED as the list of redshifts. It ends at z = 0.0467, and so does the FUV selection.
      - Galaxies outside the PSCz take their 60 µm flux from the IRAS Faint Source Catalog, or a limit of 0.36 Jy.
      - PSCz fluxes are taken to be good to 10%.

  akari_galex:
    catalogues:
      akari: {source: akari_fis, where: [q90 == 3, inside sdss], position_error: 6}
      # It gives no sizes, so each galaxy is taken to be just too small for `large`.
      iifscz: {source: iifscz, position_error: 1, diameter: 45, join: {within_arcsec: 60, keep: matched}}
      large: {<<: *large, join: {within_arcsec: 300, to: iifscz}}
      galex: {source: galex_iifscz, position_error: 0.6, join: {<<: *at_centre, to: &centre [large, iifscz]}}
      atlas: {<<: *atlas, join: &whole_iifscz {within_arcsec: 300, to: *centre}}
      bai_positions: {<<: *bai_positions, join: *whole_iifscz}
      bai: *bai
      galex_nearby: {source: galex_iifscz, join: {nearest_arcsec: 180, to: *centre}}
    footprints:
      sdss: {source: sdss_footprint}
    redshift: iifscz.z
    z_range: [0.002, 0.1]
    where: [iifscz.s60 is present, akari.s90_err is present]
    bands:
      fuv: *galex_fuv
      tir:
        column: akari.s90
        error: akari.s90_err
        unit: Jy
        wavelength: 90 um
        formula: akari_calibrated
        cut: 0.55
        akari:
          s140: akari.s140
          s140_error: akari.s140_err
          s140_good_if: q140 == 3
          s60: iifscz.s60
          s100: iifscz.s100
          s100_good_if: q100 != 1
          s60_cut: 0.36
    flags: *flags
    carry: {nuv_mag: galex.nuv}
    marginals: z0
    paper_rho: [0.95, 0.006]
    compare_columns: [log_l_tir_iras, log_l_tir_two_band, log_l_tir_calibrated]
    evolution_test: false  # it shares galaxies with iras_galex
    variants:
      the two-band sum as L_TIR (eq. 18): {bands: {tir: {formula: akari_two_band}}}
      one colour for all: {bands: {tir: {akari: {one_colour: true}}}}
    notes:
      - *pipeline_note
      - The cut is the stricter of S90 = 0.55 Jy, where AKARI is thought complete, and S60 = 0.36 Jy. The paper gives
        S90 > 0.2 Jy.
      - L_TIR is the two-band sum recalibrated to total infrared, with coefficients not checked against their source.
        Where S140 is unreliable it is predicted from IRAS fluxes, and flagged in s140_predicted.
      - The SDSS footprint is that of DR9.

  cdfs_z07:
    catalogues:
      combo17: &combo17 {source: combo17, position_error: 0.15}
      fireworks: &fireworks {source: fireworks, position_error: 0.2, join: {within_arcsec: 1.5, keep: matched}}
      galex:
        source: galex_cdfs
        where: [survey == DIS, nuv_err is present]
        position_error: hypot(0.5, 2.25 * min(nuv_err, 1))  # the beam's width over the signal-to-noise ratio
        join: {within_arcsec: 4, brightness: nuv, missed: 0.01}
      galex_nearby: {source: galex_cdfs, where: survey == DIS, join: {nearest_arcsec: 90}}
    redshift: combo17.z
    z_range: [0.6, 0.8]
    where: &galaxies [class starts with Galaxy, rmag < 24]
    area_deg2: &fireworks_area 0.0383
    bands:
      fuv:
        column: galex.nuv
        error: galex.nuv_err
        unit: ABmag
        wavelength: 2300 Angstrom
        extinction: {ebv: galex_nearby.ebv, per_ebv: 8.2}
        covered_if: galex_nearby.ebv is present
        cut: 25.3
        depth: 24.5  # and so the cut too
        if_missing: limit
      tir: &mips
        column: f24
        unit: uJy
        wavelength: 24 um
        formula: mips_15
        covered_if: [f24 is present, f24_err is present]
        cut: 25
        depth: 25
        error: f24_err
        min_snr: 3
    marginals: z0.7
    paper_rho: [0.91, 0.06]
    variants:
      the other MIPS formula: {bands: {tir: {formula: mips_12}}}
    notes:
      - The GALEX pipeline's deep catalogue replaces the paper's PSF-fitted one, and is used to NUV = 24.5, not 25.3.
      - &fireworks_note FIREWORKS replaces the paper's 24 µm catalogue. It is selected in Ks and covers about
        138 arcmin², against 245.
      - &combo17_note Redshifts need R < 24 in COMBO-17, a cut that the likelihood does not model.

  cdfs_z10:
    catalogues:
      combo17: *combo17
      fireworks: *fireworks
    redshift: combo17.z
    z_range: [0.8, 1.2]
    where: *galaxies
    area_deg2: *fireworks_area
    bands:
      fuv:
        column: u
        scale: ks_total
        divide_by: ks
        unit: uJy
        wavelength: 3630 Angstrom
        covered_if: u_err is present
        cut: 24.3 ABmag
        error: u_err
        min_snr: 5
        if_missing: drop
      tir: {<<: *mips, formula: mips_12}
    marginals: z1.0
    paper_rho: [0.86, 0.05]
    variants:
      the other MIPS formula: {bands: {tir: {formula: mips_15}}}
    notes:
      - FIREWORKS U38, scaled to a total flux by the Ks band, replaces the EIS U band. It is taken as catalogued,
        with no further correction for Galactic extinction.
      - *fireworks_note
      - *combo17_note
