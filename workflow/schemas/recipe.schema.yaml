description: How a sample is made, from a standard table or from catalogues. docs/catalogues.md has examples.
stage: true
type: object
properties:
  table: {type: string, description: A standard sample table.}
  file: {type: string, description: The one catalogue that the sample is made from.}
  source: {type: string, description: "The one catalogue, by its name in the table of sources."}
  format: {type: string, description: "The astropy format of `table` or `file`, where it is not recognised."}
  hdu: {type: [integer, string], description: "The number or name of the table, in a file that holds several."}
  catalogues:
    description: Several catalogues. The first lists the galaxies; each later one has a `join`.
    type: object
    minProperties: 1
    propertyNames: {$ref: "#/$defs/word"}
    additionalProperties:
      type: object
      additionalProperties: false
      oneOf: [{required: [file]}, {required: [source]}]
      message: give either `file` or `source`
      properties:
        file: {type: string, description: A catalogue file.}
        source: {type: string, description: A name in the table of sources.}
        format: {type: string, description: "The astropy format, where it is not recognised."}
        hdu: {type: [integer, string], description: "The table's number or name, if the file holds several."}
        position: {$ref: "#/$defs/pair", description: "The RA and Dec columns, where their names are unusual."}
        position_error:
          $ref: "#/$defs/arcsec"
          description: In arcsec, 1σ along each axis. With it, a join by `within_arcsec` is by probability.
        diameter: {$ref: "#/$defs/arcsec", description: "In arcsec, for objects whose position may be off centre."}
        where: {$ref: "#/$defs/texts", description: Conditions that a row must meet before it is matched.}
        join:
          description: How rows are paired with the galaxies of the catalogues above.
          type: object
          additionalProperties: false
          oneOf: [{required: [id]}, {required: [within_arcsec]}, {required: [nearest_arcsec]}]
          message: give one of `id`, `within_arcsec` and `nearest_arcsec`
          properties:
            id:
              description: The column that both share, or [the galaxies' column, this catalogue's].
              anyOf: [{type: string}, {$ref: "#/$defs/pair"}]
            within_arcsec: {$ref: "#/$defs/radius", description: The radius of a one-to-one match.}
            nearest_arcsec:
              $ref: "#/$defs/radius"
              description: The radius in which to look up the nearest row, which galaxies may share.
            to: {$ref: "#/$defs/texts", description: "The catalogues whose positions to use, best first."}
            brightness: {type: string, description: A column of magnitudes or fluxes that tells counterparts apart.}
            missed:
              description: The share of counterparts that the catalogue should list and does not.
              type: number
              minimum: 0
              maximum: 0.9
            density_within_arcsec:
              $ref: "#/$defs/radius"
              description: The radius in which sources are counted, for a catalogue that holds only cut-outs.
            keep:
              description: Every galaxy (the default), only the matched ones, or those of either list.
              enum: [all, matched, union]
            confirm: {enum: [few_matches], description: States that next to no row is meant to match.}
  footprints:
    description: MOCs, for the conditions `inside NAME` and `outside NAME`.
    type: object
    propertyNames: {$ref: "#/$defs/word"}
    additionalProperties:
      type: object
      additionalProperties: false
      oneOf: [{required: [file]}, {required: [source]}]
      message: give either `file` or `source`
      properties:
        file: {type: string, description: A MOC in FITS format.}
        source: {type: string, description: A name in the table of sources.}
  columns:
    description: Derived columns, each an expression or a curve. They are usable wherever a column is.
    type: object
    propertyNames: {$ref: "#/$defs/word"}
    additionalProperties:
      type: [number, string, object]
      required: [x, y, at]
      additionalProperties: false
      if: {type: object}
      then: {$ref: "#/$defs/one_origin"}
      properties:
        <<: &curve_origin
          file: {type: string, description: The file that holds the curve.}
          source: {type: string, description: A name in the table of sources.}
          format: {type: string, description: "The astropy format, where it is not recognised."}
          hdu: {type: [integer, string], description: "The table's number or name, if the file holds several."}
        x: {type: string, description: The curve's column of arguments.}
        y: {type: string, description: Its column of values.}
        at: {type: string, description: "The galaxies' column at which to read the curve, such as z."}
  units:
    description: The true units of columns, where the file declares none or a wrong one.
    type: object
    additionalProperties: {type: string}
  blank:
    description: For each column, further numbers or words that stand for no value.
    type: object
    additionalProperties: {type: [number, string, array], items: {type: [number, string]}}
  confirm:
    description: What is meant, though the data seem to contradict it.
    anyOf: [{$ref: "#/$defs/meant"}, {type: array, items: {$ref: "#/$defs/meant"}}]
    message: give exclude, text, values, duplicates or independent_cuts, or a list of them
  id: {$ref: "#/$defs/texts", description: "The galaxies' names. By default `id`, or else the row number."}
  redshift: {$ref: "#/$defs/texts", description: "The redshift column. By default `z`."}
  velocity: {$ref: "#/$defs/texts", description: "A column of cz in km/s, in place of a redshift."}
  distance:
    description: A column of luminosity distances in Mpc, or a mapping that says what it holds.
    type: [string, object]
    required: [column]
    additionalProperties: false
    properties:
      column: {$ref: "#/$defs/texts", description: The distance column.}
      unit: {enum: [pc, kpc, Mpc, Gpc, mag], description: "Mpc by default; `mag` for a distance modulus."}
      kind: {enum: [luminosity, comoving], description: Luminosity distance by default.}
      h0: {type: number, minimum: 10, maximum: 200, description: The Hubble constant that the catalogue assumed.}
  redshift_error:
    description: "The redshift's 1σ error, which moves all bands together; or the columns of two percentiles."
    if: {type: object}
    then:
      additionalProperties: false
      required: [p16, p84]
      properties:
        p16: {type: string, description: The column of the 16th percentile of the value itself.}
        p84: {type: string, description: The column of its 84th percentile.}
    else: {$ref: "#/$defs/amount"}
  redshift_pdf:
    description: In place of `redshift_error`, each galaxy's likelihood of its redshift.
    type: object
    required: [z, density]
    additionalProperties: false
    properties:
      z:
        description: A vector column of redshifts, or the first and last of an even grid.
        type: [string, array]
        items: {type: number, minimum: 0, maximum: 30}
        minItems: 2
        maxItems: 2
      density: {type: string, description: A vector column of the density at each of those redshifts.}
      prior: {type: string, description: "A vector column to divide it by, if it is a posterior."}
  redshift_failures:
    description: The share of photometric redshifts that land anywhere in `z_range`, or in a range of their own.
    type: [number, string, object]
    minimum: 0
    exclusiveMaximum: 1
    required: [share, z_range]
    additionalProperties: false
    properties:
      share: {type: [number, string], minimum: 0, exclusiveMaximum: 1, description: "The share of failures, as a number or a column."}
      z_range:
        description: The redshifts between which a failure is catalogued.
        type: array
        items: {type: number, minimum: 0, maximum: 30}
        minItems: 2
        maxItems: 2
  spectroscopic_if: {$ref: "#/$defs/texts", description: Conditions of which any one makes a redshift exact.}
  distance_error: {$ref: "#/$defs/amount", description: "The 1σ error of `distance`, in its unit."}
  error_correlations:
    description: 'The correlation between the errors of two bands, as in {"mstar,sfr": 0.4}: a number or a column.'
    type: object
    propertyNames: {pattern: "^[^,]+,[^,]+$"}
    additionalProperties: {type: [number, string], minimum: -1, maximum: 1}
  position: {$ref: "#/$defs/pair", description: "The RA and Dec columns, where their names are unusual."}
  weight: {type: string, description: A column of completeness weights.}
  where: {$ref: "#/$defs/texts", description: Conditions that a galaxy must all meet.}
  exclude: {$ref: "#/$defs/texts", description: "Conditions of which any one, such as an AGN flag, removes a galaxy."}
  flags:
    description: Boolean columns to add and count, each true where all its conditions hold.
    type: object
    additionalProperties: {$ref: "#/$defs/texts"}
  carry:
    description: Numeric columns to copy to the exported table, by their new names.
    type: object
    additionalProperties: {type: string}
  bands:
    description: The bands of a standard table as a list, or how to measure each from the catalogues.
    type: [array, object]
    minItems: 1
    minProperties: 1
    uniqueItems: true
    items: {$ref: "#/$defs/word"}
    propertyNames: {$ref: "#/$defs/word"}
    additionalProperties: {$ref: "#/$defs/band"}
  selection: {enum: [either, both], description: "Whether a galaxy must pass one cut (the default) or all."}
  z_range:
    description: "[low, high]: galaxies with low ≤ z < high are kept."
    type: array
    items: {type: number, minimum: 0, maximum: 30}
    minItems: 2
    maxItems: 2
    message: give two redshifts, as in [0.6, 0.8]
  redshift_bins:
    description: Bin edges. Each bin becomes a sample of its own.
    type: array
    items: {type: number, minimum: 0, maximum: 30}
    minItems: 2
    message: give at least two edges, as in [0.6, 0.8, 1.2]
  area_deg2:
    description: The sky area that the sample covers, which number densities need.
    type: number
    exclusiveMinimum: 0
    maximum: 41253
  cosmology:
    description: Flat ΛCDM.
    type: object
    additionalProperties: false
    properties:
      h0: {type: number, minimum: 10, maximum: 200, description: In km/s/Mpc; 70 by default.}
      omega_m: {type: number, exclusiveMinimum: 0, maximum: 1, description: The matter density; 0.3 by default.}
  outliers:
    description: Whether the fits set aside galaxies that the rest of the sample cannot explain (the default).
    enum: [set_aside, keep]
  notes: {$ref: "#/$defs/texts", description: "Caveats, repeated in the exported table and in every summary."}
  simulated: {type: boolean, description: Label every figure and table of this sample as simulated.}
  paper_rho:
    description: "From Takeuchi et al. 2012, the [value, error], shown beside the fit."
    type: array
    items: {type: number}
    minItems: 2
    maxItems: 2
  fields:
    description: Named patches of sky, each a change to this recipe with its own area. They make one sample.
    type: object
    minProperties: 1
    maxProperties: 1000
    propertyNames: {type: string, minLength: 1, maxLength: 100}
    message: give 1 to 1000 fields, each under a name of at most 100 characters
    additionalProperties: {type: object}
  variants:
    description: Labelled changes to this recipe. Each is built and refitted for the table of systematics.
    type: object
    propertyNames: {type: string}
    additionalProperties: {type: object}
if: {not: {required: [table]}}
then: {properties: {bands: {additionalProperties: {required: [column, unit]}}}}

$defs:
  meant: {enum: [exclude, text, values, duplicates, independent_cuts]}
  one_origin: {oneOf: [{required: [file]}, {required: [source]}], message: give either `file` or `source`}
  amounts: {type: [number, string, array], minimum: 0, items: {type: [number, string], minimum: 0}, minItems: 1}
  points:
    type: array
    minItems: 2
    maxItems: 1000
    message: give 2 to 1000 points, as in [[10, 0.2], [20, 0.9]]
    items: {type: array, items: {type: number}, minItems: 2, maxItems: 2, message: a point is two numbers}
  word:
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9_]*$"
    message: names of bands, catalogues, derived columns and footprints may hold only letters, digits and underscores
  texts: {type: [string, array], items: {type: string}, minItems: 1}
  pair: {type: array, items: {type: string}, minItems: 2, maxItems: 2, message: give two column names}
  radius: {type: number, exclusiveMinimum: 0, maximum: 36000}
  arcsec: {type: [number, string], minimum: 0, maximum: 36000}
  amount: {type: [number, string]}
  confirmed: {anyOf: [{type: number}, {enum: [limit_if, selects_if, cut, formula, extinction]}]}
  band:
    type: object
    additionalProperties: false
    properties:
      column: {$ref: "#/$defs/texts", description: "The measurement; of several columns, the first with a value."}
      unit: {type: string, description: "As in mJy, ABmag, erg/s/cm2, W/Hz, Lsun, log Msun or km/s."}
      label: {type: string, maxLength: 200, description: "The quantity's name on figures, as in $W_{50}$."}
      signed: {type: boolean, description: "Take no logarithm: the quantity, such as a colour, may be negative."}
      zero_point: {type: string, description: "For `unit: mag`, the flux at magnitude 0, as in 309.5 Jy."}
      ab_offset: {type: number, minimum: -30, maximum: 30, description: "For `unit: mag`, what to add to get AB."}
      confirm:
        description: What is meant, though the data seem to contradict it. A number is a real value, and no code.
        anyOf: [{$ref: "#/$defs/confirmed"}, {type: array, items: {$ref: "#/$defs/confirmed"}}]
        message: give limit_if, selects_if, cut, formula, extinction or a number, or a list of them
      wavelength: {type: string, description: "The observed wavelength or frequency, as in 60 um or 1.4 GHz."}
      spectral_index: {type: number, minimum: -10, maximum: 10, description: "α in Sν ∝ ν^α, for a K-correction."}
      rest_wavelength: {type: string, description: "Where the K-correction leads; by default `wavelength`."}
      error:
        description: "The 1σ error: a number, or a column for each `column`; or the columns of two percentiles."
        if: {type: object}
        then:
          additionalProperties: false
          required: [p16, p84]
          properties:
            p16: {type: string, description: The column of the 16th percentile of the value itself.}
            p84: {type: string, description: The column of its 84th percentile.}
        else: {$ref: "#/$defs/amounts"}
      scale: {$ref: "#/$defs/amount", description: A number or column that multiplies the catalogued fluxes.}
      divide_by: {$ref: "#/$defs/amount", description: A number or column that divides them.}
      extinction:
        description: The correction for Galactic extinction, of measurements, limits and cuts alike.
        type: object
        required: [ebv, per_ebv]
        additionalProperties: false
        properties:
          ebv: {$ref: "#/$defs/amount", description: "E(B−V), as a number or a column."}
          per_ebv: {type: number, minimum: 0, description: A/E(B−V) in this band.}
          already_in: {$ref: "#/$defs/texts", description: The entries of `column` that are corrected already.}
      cut:
        description: The faintest value that puts a galaxy in the sample, or a mapping if it follows another band.
        type: [number, string, object]
        required: [follows, points]
        additionalProperties: false
        properties:
          follows: {type: string, description: The band whose measured value sets the cut.}
          points: {$ref: "#/$defs/points", description: "[that band's value, the cut], each in its band's unit."}
      completeness: {$ref: "#/$defs/points", description: "In place of `cut`: [value, fraction found]."}
      area_curve:
        description: In place of `cut` and the sample's `area_deg2`, the area in which each value would be found.
        type: object
        required: [columns]
        additionalProperties: false
        $ref: "#/$defs/one_origin"
        properties:
          <<: *curve_origin
          columns: {$ref: "#/$defs/pair", description: "The values, in the band's unit, and the areas, in deg²."}
      distance_power:
        description: The power of the distance in the quantity, for errors in redshift or distance.
        type: number
        minimum: -10
        maximum: 10
      selects_if: {$ref: "#/$defs/texts", description: "Where the cut applies, if not everywhere."}
      selects_below_z: {type: number, exclusiveMinimum: 0, description: The redshift at which this band's list ends.}
      depth: {$ref: "#/$defs/amount", description: The detection limit. Anything fainter is an upper limit here.}
      depth_follows:
        type: string
        description: In place of `depth`, a band along which to estimate it from the published upper limits.
      covered_if: {$ref: "#/$defs/texts", description: Where the band was observed. Other galaxies are left out.}
      limit_if: {$ref: "#/$defs/texts", description: Conditions of which any one marks an upper limit.}
      sentinel:
        description: Values that stand for a non-detection.
        type: [number, array]
        items: {type: number}
      min_snr: {type: number, exclusiveMinimum: 0, description: The signal-to-noise ratio of a detection.}
      noise: {$ref: "#/$defs/amounts", description: "As `error`, but used only for `min_snr` and not in the fit."}
      limit: {$ref: "#/$defs/amount", description: "The upper limit of a non-detection, if not in `column`."}
      if_missing:
        description: Whether a blank or unmatched galaxy is dropped, is an upper limit, or is kept with no value.
        enum: [drop, limit, keep]
      formula:
        description: The conversion to total infrared luminosity, or from a 21 cm flux to HI mass.
        enum: [iras_60, akari_two_band, akari_calibrated, mips_15, mips_12, hi_mass]
      akari:
        description: What the AKARI formulae need beside the 90 µm flux in `column`. Fluxes are in its unit.
        type: object
        required: [s140, s60, s100]
        additionalProperties: false
        properties:
          s140: {type: string, description: The 140 µm column.}
          s140_good_if: {$ref: "#/$defs/texts", description: "Where it is reliable; elsewhere it is predicted."}
          s140_error: {type: string, description: "Its 1σ error, which then joins `error` in that of the sum."}
          s60: {type: string, description: The IRAS 60 µm column.}
          s100: {type: string, description: The IRAS 100 µm column.}
          s100_good_if: {$ref: "#/$defs/texts", description: Where that is a detection.}
          s60_cut: {type: number, exclusiveMinimum: 0, description: A second flux limit that every galaxy passes.}
          one_colour: {type: boolean, description: Give every galaxy the cut of one with the median colours.}
