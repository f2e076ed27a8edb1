"""A loopback server that speaks the archives' protocols, and can be told to fail as they do."""

import hashlib
import json
import sqlite3
import threading
import warnings
from collections import Counter
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from astropy.table import Table, hstack
from scipy.spatial import cKDTree

PATHS = {
    "file": "/files",
    "tap": "/tap",
    "vizier": "/viz-bin",
    "xmatch": "/xmatch/sync",
    "mast": "/mast",
    "moc": "/moc",
}
OK = '<INFO name="QUERY_STATUS" value="OK"/>'
OVERFLOW = '<INFO name="QUERY_STATUS" value="OVERFLOW"/>'
ERROR = '<INFO name="QUERY_STATUS" value="ERROR">the database went away</INFO>'


@dataclass
class Answer:
    """`kind` says what was asked. A `table` is sent as a VOTable, unless there is a `body`."""

    kind: str
    asked: str = ""
    table: Table | None = None
    body: bytes | None = None
    status: int = 200
    before: str = OK
    after: str = ""
    headers: dict = field(default_factory=dict)
    hang_up_at: float = 1

    def content(self):
        return votable(self.table, self.before, self.after) if self.body is None else self.body


def votable(table, before=OK, after=""):
    fields, cells = [], []
    for column in table.itercols():
        kind = {"i": "long", "u": "long", "f": "double"}.get(column.dtype.kind, 'char" arraysize="*')
        unit = f' unit="{column.unit}"' if column.unit else ""
        fields.append(f'<FIELD name={quoteattr(column.name)} datatype="{kind}"{unit}/>')
        values = np.asarray(column)
        text = map(str, values.tolist()) if kind in ("long", "double") else map(escape, values.astype(str))
        masks = np.ma.getmaskarray(column).tolist()
        cells.append(["" if masked else cell for cell, masked in zip(text, masks, strict=True)])
    rows = "".join(f"<TR><TD>{'</TD><TD>'.join(row)}</TD></TR>\n" for row in zip(*cells, strict=True))
    return (
        '<?xml version="1.0"?>\n<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">'
        f'<RESOURCE type="results">{before}<TABLE>{"".join(fields)}'
        f"<DATA><TABLEDATA>\n{rows}</TABLEDATA></DATA></TABLE>{after}</RESOURCE></VOTABLE>"
    ).encode()


def written_by_astropy(table, serialisation):
    content = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        table.write(content, format="votable", tabledata_format=serialisation)
    return content.getvalue()


def _unit_vectors(ra, dec):
    ra, dec = np.radians(np.asarray(ra)), np.radians(np.asarray(dec))
    return np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def _chord(degrees):
    return 2 * np.sin(np.radians(degrees) / 2)


class Archive:
    """`content` maps an id to a table, a MOC or a file's bytes. `tamper(answer)` may change any answer."""

    def __init__(self):
        self.content = {}
        self.tamper = lambda answer: None
        self.answers = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.archive = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def offer(self, service, id, content, **settings):
        """Serve `content`, and return the settings of a source that asks for it here."""
        self.content[id] = content
        source = {"service": service, "url": self.url + PATHS[service], "retries": 2, "retry_wait": 0}
        if service == "file":
            source |= {"url": f"{source['url']}/{id}", "sha256": hashlib.sha256(content).hexdigest()}
        else:
            source["id"] = id
        return source | settings

    @property
    def counts(self):
        return Counter(kind for kind, _ in self.answers)

    def respond(self, target, headers, body):
        with self._lock:
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            answer = self._answer(urlsplit(target), headers, body)
            self.answers.append((answer.kind, answer.asked))
            self.tamper(answer)
            return answer
        finally:
            with self._lock:
                self._at_once -= 1

    def _answer(self, target, headers, body):
        match target.path.split("/")[1:]:
            case ["files", *id] if "/".join(id) in self.content:
                return Answer("file", "/".join(id), body=self.content["/".join(id)])
            case ["tap", "sync"]:
                return self._tap(dict(parse_qsl(body.decode())))
            case ["viz-bin", "votable"]:
                return self._vizier(body.decode())
            case ["xmatch", "sync", "tables"]:
                return Answer("list", body="\n".join(self.content).encode())
            case ["xmatch", "sync"]:
                form = message_from_bytes(f"Content-Type: {headers['Content-Type']}\n\n".encode() + body)
                parts = form.get_payload()
                return self._xmatch(
                    {p.get_param("name", header="content-disposition"): p.get_payload() for p in parts}
                )
            case ["moc"]:
                query = dict(parse_qsl(target.query))
                id = query["expr"].removeprefix("ID=")
                body = self.content[id].to_string().encode() if id in self.content else b""
                return Answer("moc", f"{id} to order {query['order']}", body=body)
            case ["mast", "api", "v0", "invoke"]:
                return self._mast(json.loads(dict(parse_qsl(body.decode()))["request"]))
            case ["mast", "portal", *_]:
                return Answer("columns", body=b'{"ra": {}}')
        return Answer("unknown", target.path, body=b"<html>Not found</html>", status=404)

    def _tap(self, form):
        """SQLite evaluates the condition."""
        query = form["QUERY"]
        wanted, _, rest = query.partition(" FROM ")
        id, _, condition = rest.partition(" WHERE ")
        kind = "count" if "COUNT(*)" in wanted else "select"
        try:
            table = self.content[id.strip('"')]
            if condition:
                database = sqlite3.connect(":memory:")
                named = [name for name in table.colnames if name in condition] or table.colnames[:1]
                table[named].to_pandas().to_sql("t", database, index_label="_row")
                # In double quotes, SQLite would take an unknown column for a string.
                rows = database.execute("SELECT _row FROM t WHERE " + condition.replace('"', "`")).fetchall()
                table = table[np.array(rows, int).ravel()]
        except (KeyError, sqlite3.Error) as error:
            message = f'<VOTABLE><INFO name="QUERY_STATUS" value="ERROR">Unresolved: {error}</INFO></VOTABLE>'
            return Answer(kind, query, body=message.encode(), status=400)
        if kind == "count":
            return Answer(kind, query, Table({"n": [len(table)]}))
        limit = int(wanted.split()[2] if " TOP " in wanted else form["MAXREC"])
        return Answer(kind, query, table[:limit], after=OVERFLOW * (len(table) >= limit))

    def _vizier(self, script):
        form = dict(line.partition("=")[::2] for line in script.splitlines())
        if form["-source"] not in self.content:
            return Answer("vizier", script, body=b"<VOTABLE><RESOURCE></RESOURCE></VOTABLE>")
        table = self.content[form["-source"]]
        own = [name for name in table.colnames if not name.startswith("_")]
        added = [name for name in form.get("-out.add", "").split(",") if name in table.colnames]
        table = table[added + (own if "-out.all" in form else own[:1])]
        limit = len(table) if form["-out.max"] == "unlimited" else int(form["-out.max"])
        return Answer("vizier", script, table[:limit], after=OVERFLOW * (len(table) > limit))

    def _xmatch(self, form):
        upload = Table.read(form["cat1"], format="ascii.csv")
        catalogue = self.content[form["cat2"].removeprefix("vizier:")]
        known = _unit_vectors(catalogue["RAJ2000"], catalogue["DEJ2000"])
        sent = _unit_vectors(upload[form["colRA1"]], upload[form["colDec1"]])
        reach = _chord(float(form["distMaxArcsec"]) / 3600)
        pairs = cKDTree(sent).sparse_distance_matrix(cKDTree(known), reach, output_type="ndarray")
        pairs = np.sort(pairs, order=["i", "v"])
        if form["selection"] == "best":
            pairs = pairs[np.unique(pairs["i"], return_index=True)[1]]
        distance = Table({"angDist": np.degrees(2 * np.arcsin(pairs["v"] / 2)) * 3600})
        table = hstack(
            [distance, upload[pairs["i"]], catalogue[pairs["j"]]],
            table_names=["", "", "2"],
            uniq_col_name="{col_name}{table_name}",
        )
        return Answer(form["selection"], form["cat1"], table)

    def _mast(self, request):
        table, cone = self.content[request["service"].split(".")[1]], request["params"]
        offset = _unit_vectors(table["ra"], table["dec"]) - _unit_vectors([cone["ra"]], [cone["dec"]])
        table = table[np.linalg.norm(offset, axis=1) <= _chord(cone["radius"])][: cone["maxrecords"]]
        kinds = {"i": "int", "f": "float"}
        columns = [column.tolist() for column in table.itercols()]
        reply = {
            "status": "COMPLETE",
            "msg": "",
            "fields": [{"name": c.name, "type": kinds.get(c.dtype.kind, "string")} for c in table.itercols()],
            "data": [dict(zip(table.colnames, row, strict=True)) for row in zip(*columns, strict=True)],
            "paging": {"page": 1, "pagesFiltered": 1, "rows": len(table), "rowsFiltered": len(table)},
        }
        return Answer("mast", json.dumps(cone), body=json.dumps(reply).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.archive.respond(self.path, self.headers, body)
        content = answer.content()
        try:
            self.send_response(answer.status)
            for name, value in ({"Content-Length": len(content)} | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content[: int(answer.hang_up_at * len(content))])
        except ConnectionError:
            pass  # The client timed out or was killed, as the test meant it to.

    do_POST = do_GET

    def log_message(self, *_):
        pass
