# Check with `copulf check`, run with `copulf run`, then open results/mine/summary/summary.html.
# Paths are relative to this file.
analysis: mine

# All marginals are cut where they hold this many galaxies per Mpc^3. rho depends on it, so quote both.
n0: 0.1

samples:
  example:
    # CSV, TSV, ECSV, FITS, VOTable, CDS, IPAC, Parquet or a text table. For several files, see `catalogues`.
    file: simulated_example.csv
    simulated: true  # These galaxies were drawn with rho = 0.8. Delete this line when they are your own.
    id: name
    redshift: z  # or `distance: COLUMN`, in Mpc
    z_range: [0.002, 0.05]  # or `redshift_bins: [0.002, 0.02, 0.05]`
    area_deg2: 2000  # Leave it out unless the sample is complete over a known area.
    # exclude: agn == 1 or maskbits & 2
    # columns: {colour: fuv_mag - nuv_mag}  # usable wherever a column is
    # weight: completeness_weight

    # Two bands give a bivariate function, and three or more a vine.
    # A galaxy is in the sample if it passes either `cut`; write `selection: both` if it had to pass both.
    bands:
      fuv:
        column: fuv_mag
        unit: ABmag  # or mJy, nanomaggy, erg/s/cm2, W/Hz, Lsun, log Msun, km/s, ...
        wavelength: 1530 Angstrom
        cut: 17  # Leave it out for a band that does not select.
        depth: 19.9  # the detection limit
        if_missing: limit  # A blank is a non-detection; write `drop` if it means never observed.
      tir:
        column: s60
        unit: Jy
        wavelength: 60 um
        formula: iras_60  # L_TIR = 2.5 nu L_nu; leave it out to keep nu L_nu.
        cut: 0.6
        depth: 0.2
        limit_if: s60_quality == limit  # or `sentinel: -99`, or `min_snr: 3` with `noise: COLUMN`

    # Published FUV and TIR functions: z0, z0.7 or z1.0. For other bands, name forms to fit (with area_deg2):
    #   marginals: {fuv: {form: schechter}, tir: {form: saunders}}
    marginals: z0
