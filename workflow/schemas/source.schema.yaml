description: One source, in config/sources.yaml or under `sources:` in a config.
type: object
additionalProperties: false
properties:
  service:
    description: How the source is obtained.
    enum: [file, tap, vizier, xmatch, mast, moc]
  url:
    description: The address of the file or the service.
    type: string
    pattern: ^https?://[^\s/]+\S*$
    message: should be an address that starts with http:// or https://
  file:
    description: A local copy, which is read in place of any download.
    type: string
  citation:
    description: Whom to credit.
    type: string
  sha256:
    description: The checksum that pins a file.
    type: string
    pattern: ^[0-9a-f]{64}$
    message: should be 64 lower-case hexadecimal digits, as `sha256sum FILE` prints them
  saved_as:
    description: A file's path under results/ANALYSIS/sources/ and in a mirror. By default, NAME/ and its name in the URL.
    type: string
    pattern: ^\w[\w.+-]*(/\w[\w.+-]*)*$
    message: should be a relative path of letters, digits and _ . + -, with no part that starts with a dot
  format:
    description: A file's format, where it is not recognised.
    type: string
  hdu:
    description: The number or name of the table, in a file that holds several.
    type: [integer, string]
  id:
    description: The service's name for the table or the coverage map.
    type: string
    pattern: ^[^\s,&|*]+$
    message: should name one table, with no spaces, commas or wildcards
  where:
    description: An ADQL condition that a TAP server applies.
    type: string
  split:
    description: Ask a TAP server for equal ranges of a numeric column, one at a time. Rows outside them come too.
    type: object
    additionalProperties: false
    required: [column, from, to, parts]
    properties:
      column: {type: string, description: "The column to split by, under the archive's own name."}
      from: {type: number, description: The low end of the first range.}
      to: {type: number, description: The high end of the last range.}
      parts: {type: integer, minimum: 1, maximum: 10000, description: The number of ranges.}
  around:
    description: The sources whose `ra` and `dec` are sent to XMatch, each with its radius in arcseconds.
    type: object
    minProperties: 1
    additionalProperties: {type: number, exclusiveMinimum: 0, maximum: 180}
  chunk_rows:
    description: The positions in one XMatch request (10000).
    type: integer
    minimum: 1
  cone:
    description: The part of the sky to get from MAST, in degrees.
    type: object
    additionalProperties: false
    required: [ra, dec, radius_deg]
    properties:
      ra: {type: number, minimum: 0, maximum: 360, description: The right ascension of the centre.}
      dec: {type: number, minimum: -90, maximum: 90, description: The declination of the centre.}
      radius_deg: {type: number, exclusiveMinimum: 0, description: The radius.}
  order:
    description: The HEALPix order of a coverage map.
    type: integer
    minimum: 1
    maximum: 29
  sky_fraction:
    description: The least and the most of the sky that a coverage map may hold.
    type: array
    items: {type: number, minimum: 0, maximum: 1}
    minItems: 2
    maxItems: 2
  rows:
    description: The number of rows expected, or the least and the most.
    anyOf:
      - {type: integer, minimum: 1}
      - {type: array, items: {type: integer, minimum: 1}, minItems: 2, maxItems: 2}
    message: should be a number of rows, or [least, most]
  timeout:
    description: Seconds to wait for a server that sends nothing (600).
    type: number
    exclusiveMinimum: 0
  retries:
    description: Further attempts at a request that failed (4).
    type: integer
    minimum: 0
    maximum: 10
  retry_wait:
    description: Seconds before the first retry (5). Each later wait is twice as long.
    type: number
    minimum: 0
  columns:
    description: The names that recipes use, each with where its values come from. Without it, the table is used as it arrives.
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      anyOf: [{required: [names]}, {required: [sexagesimal]}]
      properties:
        names:
          description: The names that the column may arrive under, best first.
          type: array
          items: {type: string}
          minItems: 1
        sexagesimal:
          description: The columns of an angle, as [hours, minutes, seconds] or [sign, degrees, minutes, seconds].
          type: array
          items: {type: string}
          minItems: 3
          maxItems: 4
        unit:
          description: The unit that recipes get. A column that states another is converted.
          type: string
        text:
          description: The column holds text, not numbers.
          type: boolean
        nulls:
          description: Values that mean "missing".
          type: array
          items: {type: [number, string]}
        above:
          description: Values at or below this are missing.
          type: number
        below:
          description: Values at or above this are missing.
          type: number
if: {not: {required: [file]}}
then:
  required: [service, url]
  allOf:
    - if: {required: [service], properties: {service: {const: file}}}
      then: {required: [sha256]}
    - if: {required: [service], properties: {service: {enum: [tap, vizier, xmatch, mast, moc]}}}
      then: {required: [id]}
    # This interface cannot count, and a reply cut at a row limit need not say so.
    - if: {required: [service], properties: {service: {const: vizier}}}
      then: {required: [rows]}
    - if: {required: [service], properties: {service: {const: xmatch}}}
      then: {required: [around]}
    - if: {required: [service], properties: {service: {const: mast}}}
      then: {required: [cone]}
    - if: {required: [service], properties: {service: {const: moc}}}
      then: {required: [order]}
