# Whole populations of real galaxies: several quantities at once, as they change with redshift.
# docs/analyses.md describes each sample, and docs/catalogues.md each key.
samples:
  dust:
    fields: &deep_fields
      goods_s:
        catalogues: {photometry: {source: goods_s_photometry}, masses: {source: goods_s_masses, join: {id: id}}}
        area_deg2: 0.0475
      goods_n:
        catalogues: {photometry: {source: goods_n_photometry}, masses: {source: goods_n_masses, join: {id: id}}}
        area_deg2: 0.0438
      uds:
        catalogues: {photometry: {source: uds_photometry}, masses: {source: uds_masses, join: {id: id}}}
        area_deg2: 0.0531
    id: photometry.id
    z_range: [0.5, 2.5]
    columns:
      # The files hold every galaxy above log M = 8.9, 9.1, 9.6 and 9.9 at z = 0.65, 1, 1.5 and 2.1.
      mass_limit: &mass_limit min(8.55 + 0.7 * z, 9 + 0.43 * z)
      wuyts08: {source: wuyts08_conversion, x: z, y: per_mjy_24, at: z}
      # This is L_TIR for one catalogue unit, which is 0.3631 µJy. The catalogue's own L_IR is 1.07 times the template's.
      per_unit: 1.07e-3 * 0.3631 * wuyts08
    bands:
      mstar: &deep_mass {column: log_mstar, unit: log Msun, cut: mass_limit}
      fuv:
        {column: l1600, unit: Lsun, wavelength: 1600 Angstrom, spectral_index: 0, depth: 27.0 ABmag, if_missing: drop}
      tir:
        column: f24 * per_unit
        unit: Lsun
        # Fluxes under 5 σ enter as forced photometry. With `noise` in place of `error`, they would be upper limits.
        error: f24_err * per_unit
        min_snr: 5
        # At the edge of the GOODS-South image the listed errors fall to nothing. Their median there is 9.
        covered_if: f24_err > 3
        if_missing: drop
    quantities:
      hidden_share:
        of: 1.49 * 10 ** tir / (1.49 * 10 ** tir + 1.71 * 10 ** fuv)
        at: &masses {mstar: [9.25, 9.5, 9.75, 10, 10.25, 10.5, 10.75, 11]}
        z: &epochs [0.75, 1.25, 1.75, 2.25]
        label: Hidden share of the SFR
        show: mean
        # This is their fit to stacks of star-forming galaxies, quoted at second hand.
        published: {curve: 1 / (1 + 1.96e9 * exp(-2.277 * mstar)), citation: "Whitaker et al. 2017, ApJ 850, 208"}
      mean_sfr:
        of: 1.71e-10 * 10 ** fuv + 1.49e-10 * 10 ** tir
        at: *masses
        z: *epochs
        label: SFR in M☉/yr
        show: mean
    notes:
      - L_FUV comes from a template fit at rest-frame 1600 Å, and L_TIR from the 24 µm flux by one template.
      - AGN are not removed. Masses, redshifts and L_FUV are taken as exact.

  star_forming: &by_colour
    fields: *deep_fields
    id: photometry.id
    z_range: [0.5, 2.5]
    where: uvj < 3  # The colours U − V and V − J part the two populations.
    columns: {mass_limit: *mass_limit}
    bands: {mstar: *deep_mass}
    marginals: {mstar: {form: double_schechter}}
    quantities:
      mass_function: {function: mstar, z: *epochs, label: Stellar mass function}
    notes: [Masses and redshifts are taken as exact.]

  quiescent:
    <<: *by_colour
    where: uvj == 3

  zcosmos:
    source: zcosmos
    position: [ra, dec]
    where: [flag == 1, central == 1, type != 1, weight > 0]
    z_range: [0.1, 1]
    area_deg2: 0.940
    weight: weight
    # We inferred Ωm from the authors' 1/Vmax points. Their densities are in h³/Mpc³, but their masses have no h in them.
    cosmology: {h0: 70, omega_m: 0.258}
    bands:
      i: {column: i_mag, unit: ABmag, wavelength: 8140 Angstrom, cut: 22.5, label: "$L_I$"}
      mstar: {column: mstar, unit: Msun}
    quantities:
      mass_function: {function: mstar, z: [0.25, 0.45, 0.65, 0.85], label: Stellar mass function}
    notes:
      - The I band is not K-corrected, so L_I belongs to a rest wavelength that changes with redshift.
      - This is one field, whose density rises and falls with its clusters and voids.

  depletion:
    source: feldmann
    where: [in_C18, in_S17]
    given: mstar
    bands:
      mstar: {column: lgMstar, unit: log Msun, error: (lgMstar_p84 - lgMstar_p16) / 2}
      hi: {column: MHI, unit: Msun, error: e_MHI, limit_if: MHI_censored, limit: MHI_limit, depth_follows: mstar}
      h2: {column: MH2, unit: Msun, error: e_MH2, limit_if: MH2_censored, limit: MH2_limit, depth_follows: mstar}
      sfr:
        column: SFR
        unit: Msun/yr
        label: SFR
        error: e_SFR
        # The table makes an SFR under its own error a limit at that error, but does not flag every such galaxy.
        limit_if: [SFR_censored, SFR < e_SFR]
        limit: e_SFR
        depth_follows: mstar
        if_missing: keep
    quantities:
      depletion_time:
        of: h2 - sfr
        # The second is the offset in dex from a main sequence, which is a line through this sample's star-forming galaxies.
        at: {sfr - 0.7 * (mstar - 10) + 0.1: [-0.6, -0.45, -0.3, -0.15, 0, 0.15, 0.3, 0.45], mstar: 10.5}
        label: log depletion time of H2, in years
      quenched_share: {of: sfr - mstar < -11, at: *masses, label: Quenched share}
      gas_phases: {correlate: [hi, h2], at: *masses, label: Correlation of HI and H2}
    notes: ["Selected on stellar mass alone, and fitted unweighted."]

  hi_galaxies:
    catalogues:
      alfalfa: {source: alfalfa}
      durbala: {source: durbala, join: {id: id}}
    id: alfalfa.id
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
        cut: {follows: w50, points: [[10, 0.19634], [316.228, 1.10408], [1000, 3.4914]]}
      w50: {column: w50, unit: km/s, label: "$W_{50}$", cut: 16.5}
      mstar: {column: log_mstar, unit: log Msun, if_missing: keep}
    marginals: {hi: {form: schechter}, w50: {form: modified_schechter}}
    quantities:
      hi_mass_function: {function: hi, label: HI mass function}
      width_function: {function: w50, label: Width function}
    notes:
      - The 50% completeness limit is taken as a sharp cut, and fluxes, widths and distances as exact.
      - Widths are as observed, with no correction for inclination.

  agn:
    z_range: [0.01, 4]
    bands:
      # The flux is summed from 5 to 10 keV, and the photon index is 1.9.
      x: {unit: erg/s/cm2, spectral_index: -0.9, label: "$L_X$"}
    marginals:
      x:
        form: x_ray_form.py:ldde
        start: {log_l0: 44, gamma1: 1, gamma2: 2, p1: 4, p2: -1, z_c: 1.5, log_la: 44.8, index: 0.2, log_a: -5.5}
    quantities:
      luminosity_function: {function: x, z: [0.1, 0.5, 1, 2, 3], label: X-ray luminosity function}
    notes: [Redshifts and fluxes are taken as exact.]
    fields:
      aegis:
        source: xray_aegis
        redshift: redshift_AEGIS
        bands:
          x:
            column: flux_AEGIS
            area_curve: {source: xray_aegis_area, columns: [AEGIS_FLUX, AEGIS_AREA]}
      chandra_cdfs:
        source: xray_chandra_cdfs
        redshift: redshift_Chandra_CDFS
        bands:
          x:
            column: flux_Chandra_CDFS
            area_curve: {source: xray_chandra_cdfs_area, columns: [Chandra_CDFS_FLUX, Chandra_CDFS_AREA]}
      chandra_cosmos:
        source: xray_chandra_cosmos
        redshift: redshift_Chandra_COSMOS
        bands:
          x:
            column: flux_Chandra_COSMOS
            area_curve: {source: xray_chandra_cosmos_area, columns: [Chandra_COSMOS_FLUX, Chandra_COSMOS_AREA]}
      hbss:
        source: xray_hbss
        redshift: redshift_HBSS
        bands:
          x:
            column: flux_HBSS
            area_curve: {source: xray_hbss_area, columns: [HBSS_FLUX, HBSS_AREA]}
      lh:
        source: xray_lh
        redshift: redshift_LH
        bands:
          x:
            column: flux_LH
            area_curve: {source: xray_lh_area, columns: [LH_FLUX, LH_AREA]}
      maxi:
        source: xray_maxi
        redshift: redshift_MAXI
        bands:
          x:
            column: flux_MAXI
            area_curve: {source: xray_maxi_area, columns: [MAXI_FLUX, MAXI_AREA]}
      xmm_cdfs:
        source: xray_xmm_cdfs
        redshift: redshift_XMM_CDFS
        bands:
          x:
            column: flux_XMM_CDFS
            area_curve: {source: xray_xmm_cdfs_area, columns: [XMM_CDFS_FLUX, XMM_CDFS_AREA]}
      xmm_cosmos:
        source: xray_xmm_cosmos
        redshift: redshift_XMM_COSMOS
        bands:
          x:
            column: flux_XMM_COSMOS
            area_curve: {source: xray_xmm_cosmos_area, columns: [XMM_COSMOS_FLUX, XMM_COSMOS_AREA]}
