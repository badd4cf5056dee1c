"""What a test server holds: BrAPI's objects, made from a Breedbase download, a pedigree and a VCF."""

import csv
import io
from collections import defaultdict
from datetime import datetime

DRY_MATTER = "dry matter content percentage|CO_334:0000092"
MOSAIC = "cassava mosaic disease severity 1-month evaluation|CO_334:0000191"


def holdings(download, pedigree="", vcf=""):
    """The rows of each listing. A field that begins with `_` serves only to filter them."""
    held = defaultdict(dict)
    lines = download.splitlines(keepends=True)
    header_at = next(at for at, line in enumerate(lines) if "studyYear" in line)
    for row in csv.DictReader(io.StringIO("".join(lines[header_at:]))):
        _add_plot(held, row)
    for row in csv.DictReader(io.StringIO(pedigree), delimiter="\t"):
        parents = [
            {"germplasmDbId": _clone(held, row[column]), "germplasmName": row[column], "parentType": role}
            for column, role in (("Female_Parent", "FEMALE"), ("Male_Parent", "MALE"))
            if row[column]
        ]
        key = _clone(held, row["Accession"])
        held["pedigree"][key] = {"germplasmDbId": key, "germplasmName": row["Accession"], "parents": parents}
    if vcf:
        _add_genotypes(held, vcf)
    return defaultdict(list, {entity: list(rows.values()) for entity, rows in held.items()})


def _clone(held, name, synonyms=""):
    key = f"g{len(held['germplasm'])}"
    new = {"germplasmDbId": key, "germplasmName": name, "germplasmPUI": key, "commonCropName": "Cassava"}
    new["synonyms"] = [{"synonym": synonym} for synonym in synonyms.split(",") if synonym]
    return held["germplasm"].setdefault(name, new)["germplasmDbId"]


def _timestamp(day):
    return f"{datetime.strptime(day, '%Y-%B-%d'):%Y-%m-%d}T00:00:00Z"


def _add_plot(held, row):
    study, unit, year = row["studyDbId"], row["observationUnitDbId"], row["studyYear"]
    held["programs"][row["programDbId"]] = {"programDbId": row["programDbId"], "programName": row["programName"]}
    held["seasons"][year] = {"seasonDbId": f"s{year}", "year": int(year)}
    if study not in held["studies"]:
        days = {"startDate": row["plantingDate"], "endDate": row["harvestDate"]}
        held["studies"][study] = {
            "studyDbId": study,
            "studyName": row["studyName"],
            "locationName": row["locationName"],
            "seasons": [f"s{year}"],
            "additionalInfo": {"plotWidth": row["plotWidth"], "plotLength": row["plotLength"]},
            "_programDbId": row["programDbId"],
            **{field: _timestamp(day) for field, day in days.items() if day},
        }
    levels = {"rep": row["replicate"], "block": row["blockNumber"], "plot": row["plotNumber"]}
    held["observationunits"][unit] = {
        "observationUnitDbId": unit,
        "observationUnitName": row["observationUnitName"],
        "studyDbId": study,
        "germplasmDbId": _clone(held, row["germplasmName"], row["germplasmSynonyms"]),
        "germplasmName": row["germplasmName"],
        "observationUnitPosition": {
            "entryType": row["entryType"].upper(),
            "observationLevel": {"levelName": row["observationLevel"]},
            "observationLevelRelationships": [{"levelName": name, "levelCode": code} for name, code in levels.items()],
            "positionCoordinateX": row["colNumber"],
            "positionCoordinateXType": "GRID_COL",
            "positionCoordinateY": row["rowNumber"],
            "positionCoordinateYType": "GRID_ROW",
        },
    }
    for header, value in row.items():
        if "|" in header and value:
            if header not in held["variables"]:
                held["variables"][header] = {
                    "observationVariableDbId": str(70000 + len(held["variables"])),
                    "observationVariableName": header,
                    "trait": {"traitName": header.split("|")[0]},
                    "method": {"methodName": "Measured"},
                    "scale": {"scaleDbId": "1", "scaleName": "Number", "dataType": "Numerical"},
                }
            key = str(len(held["observations"]))
            held["observations"][key] = {
                "observationDbId": key,
                "observationUnitDbId": unit,
                "observationVariableDbId": held["variables"][header]["observationVariableDbId"],
                "observationVariableName": header,
                "studyDbId": study,
                "value": value,
            }


def _add_genotypes(held, vcf):
    header, *rows = (line.split("\t") for line in vcf.splitlines() if not line.startswith("##"))
    program = next(iter(held["programs"]))
    held["variantsets"]["7"] = {"variantSetDbId": "7", "variantSetName": "GBS", "_programDbId": program}
    for at, name in enumerate(header[9:]):
        held["samples"][at] = {"sampleDbId": f"d{at}", "germplasmDbId": _clone(held, name)}
        held["callsets"][at] = {"callSetDbId": f"c{at:03}", "callSetName": f"well {at}", "sampleDbId": f"d{at}"}
        held["callsets"][at]["_variantSetDbId"] = "7"
    for chrom, pos, name, ref, alt, _, _, _, _, *cells in rows:
        held["variants"][name] = {
            "variantDbId": f"v{name}",
            "variantNames": [name],
            "referenceName": chrom,
            "start": int(pos) - 1,
            "referenceBases": ref,
            "alternateBases": alt.split(","),
            "_variantSetDbId": "7",
        }
        for at, cell in enumerate(cells):
            call = {"callSetDbId": f"c{at:03}", "variantDbId": f"v{name}", "variantSetDbId": "7", "genotypeValue": cell}
            held["calls"][name, at] = call


def small_download():
    """Three studies of twelve plots in one programme, and one in another."""
    rows = []
    for study, program in ((1, "IITA"), (2, "IITA"), (3, "IITA"), (4, "NRCRI")):
        for plot in range(12):
            clone = plot % 6
            rows.append(
                {
                    "studyYear": 2019 + study // 3,
                    "programDbId": len(program),
                    "programName": program,
                    "studyDbId": study,
                    "studyName": f"PYT {study}",
                    "plotWidth": 2,
                    "plotLength": 4,
                    "plantingDate": "2019-July-18",
                    "harvestDate": "",
                    "locationName": "Ìbàdàn",
                    "germplasmName": f"00{clone}",
                    "germplasmSynonyms": f"TMS 00/007{clone},I{clone}",
                    "observationLevel": "plot",
                    "observationUnitDbId": study * 100 + plot,
                    "observationUnitName": f"PYT{study}_plot_{plot + 1}",
                    "replicate": plot // 6 + 1,
                    "blockNumber": plot // 3 + 1,
                    "plotNumber": plot + 1,
                    "rowNumber": plot // 4 + 1,
                    "colNumber": plot % 4 + 1,
                    "entryType": "test" if clone else "check",
                    DRY_MATTER: 25.5 + plot + study,
                    MOSAIC: plot % 7,
                }
            )
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


SMALL_PEDIGREE = "Accession\tFemale_Parent\tMale_Parent\n001\tTMS 91/02324\t000\nTMS 91/02324\tTME 1\t\nOTHER\t000\t\n"


def small_vcf():
    names = [f"00{clone}" for clone in range(6)] + [f"SEEDLING-{number}" for number in range(6)]
    lines = ["##fileformat=VCFv4.2", "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *names])]
    for marker in range(12):
        cells = [("0/0", "0/1", "1/1", "1|0", "./.")[(marker * (at + 2) + at // 3) % 5] for at in range(len(names))]
        pos = 1000 + 37 * marker
        lines.append("\t".join([f"1\t{pos}\tS1_{pos}\tG\tA\t.\t.\t.\tGT", *cells]))
    return "\n".join(lines) + "\n"
