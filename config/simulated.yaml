# The recipes of paper.yaml on a simulated sky, offline. docs/analyses.md describes the simulation.
extends: paper
samples:
  iras_galex:
    area_deg2: &iras_area 2200
    simulation: {survey: iras_galex, marginals: z0, rho: 0.95, z_range: [0.002, 0.05], area_deg2: *iras_area}
    notes: null

  akari_galex:
    area_deg2: &akari_area 5700
    simulation: {survey: akari_galex, marginals: z0, rho: 0.95, z_range: [0.002, 0.1], area_deg2: *akari_area}
    notes: null

  cdfs_z07:
    area_deg2: &cdfs_area 0.068
    simulation: {survey: cdfs_z07, marginals: z0.7, rho: 0.91, z_range: [0.6, 0.8], area_deg2: *cdfs_area}
    bands: {fuv: {depth: 25.3}}
    notes: null

  cdfs_z10:
    area_deg2: *cdfs_area
    simulation: {survey: cdfs_z10, marginals: z1.0, rho: 0.86, z_range: [0.8, 1.2], area_deg2: *cdfs_area}
    notes: null
