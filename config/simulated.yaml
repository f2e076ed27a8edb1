# The recipes of paper.yaml on a simulated sky, offline. docs/analyses.md describes the simulation.
extends: paper
samples:
  iras_galex:
    area_deg2: &iras_area 2200
    simulation: {survey: iras_galex, marginals: z0, rho: 0.95, z_range: [0.002, 0.05], area_deg2: *iras_area}
    # A small sky may hold no large galaxy.
    catalogues: &rare {atlas: &few {join: {confirm: few_matches}}, bai_positions: *few, bai: *few, large: *few}
    notes: null

  akari_galex:
    area_deg2: &akari_area 5700
    simulation: {survey: akari_galex, marginals: z0, rho: 0.95, z_range: [0.002, 0.1], area_deg2: *akari_area}
    catalogues: *rare
    notes: null

  cdfs_z07:
    area_deg2: &cdfs_area 0.068
    simulation: {survey: cdfs_z07, marginals: z0.7, rho: 0.91, z_range: [0.6, 0.8], area_deg2: *cdfs_area, agn: 3}
    bands: {fuv: {depth: 25.3}}
    notes: null

  cdfs_z10:
    area_deg2: *cdfs_area
    simulation: {survey: cdfs_z10, marginals: z1.0, rho: 0.86, z_range: [0.8, 1.2], area_deg2: *cdfs_area}
    notes: null

  gas:
    catalogues:
      xgass: {source: xgass}
      xcold_gass: {source: xcold_gass, join: {id: id, keep: matched}}
    redshift: xgass.z
    z_range: &gas_redshifts [0.01, 0.05]
    area_deg2: &gas_area 60
    bands:
      mstar: {column: xgass.log_mstar, unit: log Msun, cut: 8.5}
      hi: {column: log_mhi, unit: log Msun, limit_if: hi_source == 4, depth_follows: mstar}
      h2: {column: log_mh2, unit: log Msun, limit_if: co_flag == 2, limit: log_mh2_limit, depth_follows: mstar}
    marginals: masses
    simulation:
      survey: gas
      marginals: masses
      z_range: *gas_redshifts
      area_deg2: *gas_area
      vine:
        order: [h2, mstar, hi]
        pairs:
          h2,mstar: {family: bb8, parameters: {theta: 6.0, delta: 0.49}}
          h2,hi: {family: frank, parameters: {theta: 8.8}}
          mstar,hi|h2: {family: student, parameters: {rho: 0.3, nu: 5.0}}
    vine: {order: [h2, mstar, hi], pairs: {"h2,mstar": bb8, "h2,hi": frank, "mstar,hi|h2": student}}
    notes: The true BB8 and Frank pairs are those of Takeuchi & Kono 2020. The Student-t pair is our own choice.
