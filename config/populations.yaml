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
        {column: f24 * per_unit, unit: Lsun, noise: f24_err * per_unit, min_snr: 5, covered_if: f24_err > 0, if_missing: drop}

  star_forming: &by_colour
    fields: *deep_fields
    id: photometry.id
    z_range: [0.5, 2.5]
    where: uvj < 3
    columns: {mass_limit: *mass_limit}
    bands: {mstar: *deep_mass}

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
    # The authors' masses and functions are for this cosmology, as we inferred from their 1/Vmax points.
    cosmology: {h0: 100, omega_m: 0.258}
    bands:
      i: {column: i_mag, unit: ABmag, wavelength: 8140 Angstrom, cut: 22.5, label: "$L_I$"}
      mstar: {column: mstar, unit: Msun}

  depletion:
    source: feldmann
    where: [in_C18, in_S17]
    given: mstar
    bands:
      mstar: {column: lgMstar, unit: log Msun, error: (lgMstar_p84 - lgMstar_p16) / 2}
      hi: {column: MHI, unit: Msun, error: e_MHI, limit_if: MHI_censored, limit: MHI_limit, depth_follows: mstar}
      h2: {column: MH2, unit: Msun, error: e_MH2, limit_if: MH2_censored, limit: MH2_limit, depth_follows: mstar}
      sfr: {column: SFR, unit: Msun/yr, error: e_SFR, min_snr: 1, limit_if: SFR_censored, limit: SFR_limit, if_missing: keep}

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

  agn:
    z_range: [0.01, 4]
    bands:
      # The flux is summed from 5 to 10 keV, and the photon index is 1.9.
      x: {unit: erg/s/cm2, spectral_index: -0.9, label: "$L_X$"}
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
