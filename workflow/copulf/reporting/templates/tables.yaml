# The columns of every table, as `key: [heading, format]`. Its caption is workflow/report/NAME.rst.
# A column with no heading is only in the ECSV, which also gets each row's `note`, `verdict` and `misfit_dex`.
# A format is a number's format specification, or one of these:
#   ±       an estimate, whose error is under KEY_err or under the key that follows
#   p       the p-value of the row's verdict
#   name    a user's name, printed as it is
#   bands   names of bands, printed as their symbols
#   proper  the name of a copula family or of a function's form
#   text    other words, which is the default

samples_table:
  sample: &sample [Sample, name]
  z_min: ["Lowest\nz", .3g]
  z_max: ["Highest\nz", .3g]
  n: &count [N, ",d"]
  n_outliers: [Outliers, ",d"]
  band: &band [Band, bands]
  n_selected: [Selected, ",d"]
  n_limits: ["Upper\nlimits", ",d"]
  v_over_vmax: [⟨V/Vmax⟩, ±]
  overdensity: [Overdensity, .2f]

functions_table:
  sample: *sample
  band: *band
  field: [Field, name]
  form: [Form, proper]
  n: *count
  slope: [Slope, ±]
  log_l_star: [log knee, ±]
  log_phi_star: [log φ*, ±]
  overdensity: ["", ±]
  slope_low: []
  slope_high: []
  slope_structure_err: []
  log_l_star_low: []
  log_l_star_high: []
  log_l_star_structure_err: []
  log_phi_star_low: []
  log_phi_star_high: []
  log_phi_star_structure_err: []
  p_value: &p [p, p]

smooth_table:
  sample: *sample
  bands: [Bands, bands]
  given: &given [Given, bands]
  n: *count
  effective_parameters: ["Effective\nparameters", .1f]
  log_likelihood: &likelihood [ln L, .1f]
  aic: &aic [AIC, .1f]
  p_value: *p

fits_table:
  sample: *sample
  fit: [Fit]
  n: *count
  n0: &n0 [n0, g]
  rho: &rho [ρ, ±]
  profile_low: []
  profile_high: []
  bootstrap_low: ["Bootstrap\nfrom", .4f]
  bootstrap_high: [to, .4f]
  true_rho: [Truth, g]
  paper_rho: [Paper, ±]
  p_value: *p

floors_table:
  sample: *sample
  n0: *n0
  rho: *rho
  log_likelihood: *likelihood
  floor_1: [First floor, .2f]
  floor_2: [Second floor, .2f]

joint_table:
  sample: *sample
  family: [Family, proper]
  tau: [τ, .3f]
  parameter: [Parameter]
  value: &value [Value, ±, error]
  n0: *n0

ratios_table:
  sample: *sample
  marginals: []
  ratio: [Ratio, bands]
  given: *given
  log_l: &log_value [log value, .2f]
  n: *count
  observed: [Observed, ±]
  model: [Model, ±]
  scatter: [Scatter, ±]

sfr_table:
  sample: *sample
  z: [z, .3f]
  visible: ["", ±]
  hidden: ["", ±]
  total: ["Above the\nlimits", ±]
  hidden_fraction: &hidden ["Hidden\nshare", ±]
  visible_above: ["Visible\nlimit", .2f]
  hidden_above: ["Hidden\nlimit", .2f]
  extrapolated_total: ["Extrapolated\ntotal", ±]
  extrapolated_hidden_fraction: ["Its hidden\nshare", ±]
  cosmic_variance: ["Cosmic\nvariance", .0%]

history_table:
  sample: *sample
  z_low: [z, g]
  z_high: []
  sfr_density: ["Total\nρ_SFR", ±]
  hidden_fraction: *hidden
  measured_sfr_density: ["Measured\nρ_SFR", ±]
  measured_hidden_fraction: ["Its hidden\nshare", ±]
  log_l_visible_limit: ["Limits", .2f]
  log_l_hidden_limit: []
  sfr_density_variants_min: ["Total in\nvariants", .2g]
  sfr_density_variants_max: []
  hidden_fraction_variants_min: []
  hidden_fraction_variants_max: []
  z: []
  n_fields: []
  field_scatter: []
  cosmic_variance: []
  n_outliers: []
  p_value: []

binned:
  band: *band
  estimator: [Estimator]
  log_l_low: ["log value\nfrom", .2f]
  log_l_high: [to, .2f]
  n: *count
  phi: [φ, ±]

selection:
  field: [Field, name]
  reason: [Why]
  n_dropped: [Dropped, ",d"]
  n_out: [Left, ",d"]

smooth_relations:
  band: *band
  given: *given
  log_l: *log_value
  p16: [16th, ±]
  median: [Median, ±]
  p84: [84th, ±]
  scatter: [Scatter, ±]

smooth_functions:
  band: *band
  log_l: *log_value
  log_phi: &phi [log φ, ±]

smooth_overlap:
  log_density: [log n, .2f]
  first: ["First band's\nlog limit", .2f]
  second: ["Second band's\nlog limit", .2f]
  overlap: [Overlap, ±]

smooth_sums:
  band: *band
  above: [log limit, .2f]
  measured: [Above the limit, ±]
  extrapolated: [Extrapolated, ±]

smooth_sfr_function:
  log_sfr: [log SFR, .2f]
  log_phi: *phi
  sfr_density: [ρ_SFR, ±]
  hidden_fraction: *hidden

parameters:
  fit: [Fit]
  part: []
  family: [Family, proper]
  tau: [τ, .3f]
  parameter: [Parameter]
  value: *value
  n0: *n0

models:
  fit: [Fit]
  description: [Vine]
  n_galaxies: *count
  log_likelihood: [ln L, .2f]
  aic: [AIC, .2f]
  bic: [BIC, .2f]
  p_value: *p

families:
  marginals: [Marginals]
  family: [Family, proper]
  rotation: [Rotation, d]
  parameters: [Parameters]
  n0: *n0
  log_likelihood: *likelihood
  aic: *aic
  delta_aic: [ΔAIC, .1f]
  bic: [BIC, .1f]
  tau: [τ, .3f]
  tail_faint: [λ_faint, .2f]
  tail_bright: [λ_bright, .2f]
  p_value: *p

# A column of ρ for each sample goes before the last.
systematics:
  variation: [Variation]
  marginals: [Marginals]
  n0: [n0]
  evolution_p: ["p of\none ρ", .2g]
