"""A server with Breedbase's habits, over a download, a pedigree and a VCF.

`breaches` gets each request that would make Breedbase search all of its data.
"""

import csv
import io
import random
import re
from collections import defaultdict
from datetime import datetime
from itertools import count
from statistics import mean

from tests.brapi.server import Reply, Server

USER, PASSWORD = "breeder.ada", "pass word&secret=é"
SET_ID = "140p1"
NOT_FOUND = Reply(404, b"<html>Page not found</html>")
CRASH = Reply(500, b"<html>Server error</html>")


class Breedbase(Server):
    """Rows of the download that share an `observationUnitDbId` are repeated measures."""

    is_checked = False

    def __init__(self, download, pedigree="", vcf=""):
        super().__init__({})
        lines = download.splitlines(keepends=True)
        header_at = next(at for at, line in enumerate(lines) if "studyYear" in line)
        rows = list(csv.DictReader(io.StringIO("".join(lines[header_at:]))))
        self.variables = {header: str(at) for at, header in enumerate(rows[0], 70000) if "|" in header}
        self.units = defaultdict(lambda: defaultdict(list))
        self.clones = defaultdict(lambda: {"id": str(len(self.clones) + 1), "synonyms": [], "parents": ("", "")})
        self.families = set()
        for row in rows:
            self.units[row["studyDbId"]][row["observationUnitDbId"]].append(row)
            self.clones[row["germplasmName"]]["synonyms"] = list(filter(None, row["germplasmSynonyms"].split(",")))
        for row in csv.DictReader(io.StringIO(pedigree), delimiter="\t"):
            parents = (row["Female_Parent"], row["Male_Parent"])
            self.clones[row["Accession"]].update(parents=parents, type=row.get("Cross_Type"))
            for parent in filter(None, parents):
                self.clones[parent].setdefault("type", None)
        header, *self.markers = [line.split("\t") for line in vcf.splitlines() if not line.startswith("##")] or [[]]
        self.samples = [self.clones[name]["id"] for name in header[9:]]
        self.notation = "NT"
        self.lists_variants = True
        self.tokens = []
        self.requests_per_token = 10**6
        self._uses_left = 0
        self._shuffle = random.Random(0).shuffle

    def answer(self, request):
        self.requests.append(request)
        if request.path == "token":
            reply = self._login(request.query)
        elif not self._uses_left or request.headers.get("Authorization") != f"Bearer {self.tokens[-1]}":
            reply = error(401, "You must login and have permission to access this BrAPI call.")
        else:
            self._uses_left -= 1
            reply = self._routed(request.path, request.query)
        return self.fault(request, reply) or reply

    def _login(self, form):
        if form != {"username": USER, "password": PASSWORD, "grant_type": "password"}:
            return Reply(200, {"access_token": None, **error(200, f"Incorrect password for {form['username']}").body})
        self.tokens.append(f"session-secret-{len(self.tokens)}")
        self._uses_left = self.requests_per_token
        cookie = {"Set-Cookie": f"sgn_session_id={self.tokens[-1]}; Path=/"}
        return Reply(200, {"access_token": self.tokens[-1], "expires_in": 7200}, cookie)

    def _routed(self, path, query):
        if path == "search/pedigree":
            return CRASH
        if path == "search/germplasm":
            rows = [row for row in self._germplasm(query) if row["germplasmDbId"] in query["germplasmDbIds"]]
            self._searches.append(window(rows, {"pageSize": 100_000} | query))
            return Reply(202, success({"searchResultsDbId": str(len(self._searches) - 1)}).body)
        if found := re.fullmatch(r"search/germplasm/(\d+)", path):
            return page(self._searches[int(found[1])], query)
        if found := re.fullmatch(r"germplasm/(\d+)/pedigree", path):
            return self._pedigree(found[1])
        if path in ("observationunits", "observations/table", "callsets", "variants"):
            return getattr(self, "_" + path.replace("/", "_"))(query)
        if path in ("programs", "studies", "seasons", "variables", "observations", "germplasm", "variantsets", "calls"):
            return page(list(getattr(self, f"_{path}")(query)), query)
        return NOT_FOUND

    def _first_rows(self):
        return [next(iter(units.values()))[0] for units in self.units.values()]

    def _programs(self, query):
        programs = {row["programDbId"]: row["programName"] for row in self._first_rows()}
        return [{"programDbId": key, "programName": name} for key, name in programs.items()]

    def _seasons(self, query):
        return [{"seasonDbId": year, "year": year} for year in sorted({row["studyYear"] for row in self._first_rows()})]

    def _variables(self, query):
        return [
            {"observationVariableDbId": key, "observationVariableName": name} for name, key in self.variables.items()
        ]

    def _studies(self, query):
        yield {"studyDbId": "99", "studyName": "Crossing block", "seasons": [None], "additionalInfo": None}
        for row in self._first_rows():
            if query.get("programDbId") in (None, row["programDbId"]):
                days = {"startDate": row["plantingDate"], "endDate": row["harvestDate"]}
                yield {
                    **{field: row[field] for field in ("studyDbId", "studyName", "locationName")},
                    **{
                        key: f"{datetime.strptime(day, '%Y-%B-%d'):%FT%TZ}" if day else None
                        for key, day in days.items()
                    },
                    "seasons": [row["studyYear"]],
                    "additionalInfo": {"programDbId": row["programDbId"]},
                }

    def _measures(self, rows):
        numbers = count()
        return [
            {
                "observationDbId": f"{row['observationUnitDbId']}{next(numbers):04}",
                "observationUnitDbId": row["observationUnitDbId"],
                "observationVariableDbId": key,
                "observationVariableName": header,
                "season": [{"year": row["studyYear"], "seasonDbId": None}],
                "collector": USER,
                "value": row[header],
            }
            for row in rows
            for header, key in self.variables.items()
            if row[header]
        ]

    def _observations(self, query):
        units = self.units.get(query["studyDbId"], {}).values()
        return [found for rows in units for found in self._measures(rows) if found["value"] != "0"]

    def _observationunits(self, query):
        units = list(self.units.get(query["studyDbId"], {}).values())
        is_full = query.get("includeObservations") == "true"
        shown = [self._unit(rows, is_full) for rows in window(units, query)]
        if is_full and not shown:
            self.breaches.append(f"An empty page of units with their observations: {query}")
        return success({"data": shown}, len(units))

    def _unit(self, rows, is_full):
        row, name = rows[0], rows[0]["germplasmName"]
        levels = {"rep": "replicate", "block": "blockNumber", "plot": "plotNumber", "plant": "plantNumber"}
        clone = {"germplasmName": name, "germplasmDbId": self.clones[name]["id"], "additionalInfo": None}
        family = {"germplasmName": None, "germplasmDbId": None, "additionalInfo": {"familyName": name}}
        return {
            **{field: row[field] for field in ("observationUnitDbId", "observationUnitName", "studyDbId")},
            **(family if name in self.families else clone),
            "observations": self._measures(rows) if is_full else [],
            "treatments": [
                {"factor": f"{header} | value = {row[header]}", "modality": "The definition of the term."}
                for header in self.variables
                if "TREATMENT" in header and row[header]
            ],
            "observationUnitPosition": {
                "entryType": row["entryType"],
                "observationLevel": {"levelName": row["observationLevel"]},
                "observationLevelRelationships": [
                    {"levelName": level, "levelCode": row[column]}
                    for level, column in levels.items()
                    if row.get(column)
                ],
                "positionCoordinateX": int(row["colNumber"]) if row["colNumber"] else None,
                "positionCoordinateY": int(row["rowNumber"]) if row["rowNumber"] else None,
            },
        }

    def _observations_table(self, query):
        units = list(self.units.get(query["studyDbId"], {}).values())
        if not units:
            return error(200, "An Error Occured During Observations Search Table")
        header = [column for column in units[0][0] if column not in self.variables][:30]
        data = [
            [rows[0][column] or None for column in header] + [average(rows, column) for column in self.variables]
            for rows in window(units, query)
        ]
        return success({"headerRow": header, "observationVariables": self._variables({}), "data": data}, len(units))

    def _germplasm(self, query):
        return [
            {
                "germplasmDbId": clone["id"],
                "germplasmName": name,
                "synonyms": [{"synonym": synonym, "type": None} for synonym in clone["synonyms"]],
                "pedigree": "/".join(parent or "NA" for parent in clone["parents"]),
                "breedingMethodDbId": clone.get("type") or "unknown",
            }
            for name, clone in self.clones.items()
            if name not in self.families
        ]

    def _pedigree(self, key):
        parents = next(clone["parents"] for clone in self.clones.values() if clone["id"] == key)
        if not any(parents):
            self.breaches.append(f"The siblings of {key}, which has no parents")
        listed = [
            {"germplasmDbId": self.clones[name]["id"], "germplasmName": name, "parentType": role}
            for name, role in zip(parents, ("FEMALE", "MALE"), strict=True)
            if name
        ]
        return success({"germplasmDbId": key, "parents": listed, "siblings": []}, 1)

    def _variantsets(self, query):
        row = {"variantSetDbId": SET_ID, "variantSetName": "GBS - ApeKI", "callSetCount": len(self.samples)}
        return [row] if query.get("variantSetDbId") in (None, SET_ID) else []

    def _callsets(self, query):
        rows = [
            {"callSetDbId": f"9{key:0>5}", "callSetName": f"well {key}", "additionalInfo": {"germplasmDbId": key}}
            for key in dict.fromkeys(self.samples)
        ]
        self._shuffle(rows)
        return success({"data": window(rows, query) or [""]}, len(rows))

    def _variants(self, query):
        rows = [
            {"variantDbId": name, "variantNames": name, "referenceName": chrom, "start": int(pos)}
            | {"referenceBases": ref, "alternate_bases": alt}
            for chrom, pos, name, ref, alt, *_ in window(self.markers, query)
            if self.lists_variants and query.get("page", "0") == "0"
        ]
        return success({"data": rows}, len(rows))

    def _calls(self, query):
        for column, key in enumerate(self.samples, 9):
            for marker in self.markers:
                call = marker[column]
                letters = call.translate({ord("0"): marker[3], ord("1"): marker[4], ord("/"): ",", ord("."): ""})
                value = {"NT": letters, "GT": call, "DS": "NA" if "." in call else call.count("1")}[self.notation]
                yield {"variantDbId": marker[2], "callSetDbId": f"9{key:0>5}", "genotype": {"values": value}}


def average(rows, column):
    values = [row[column] for row in rows if row[column]]
    return mean(map(float, values)) if len(values) > 1 else next(iter(values), None)


def window(rows, query):
    size, number = int(query.get("pageSize", 10)), int(query.get("page", 0))
    return rows[number * size : (number + 1) * size]


def page(rows, query):
    return success({"data": window(rows, query)}, len(rows))


def success(result, total=0):
    status = [{"messageType": "INFO", "message": "Loading CXGN::BrAPI::v2::Common"}]
    return Reply(200, {"metadata": {"status": status, "pagination": {"totalCount": total}}, "result": result})


def error(status, message):
    return Reply(status, {"metadata": {"status": [{"messageType": "ERROR", "message": message}]}, "result": None})
