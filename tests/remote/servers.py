"""Real SPARQL servers on loopback. Each keeps its database in a folder, and is loaded only once."""

import shutil
import socket
import subprocess
import sysconfig
import time
from contextlib import contextmanager

DBPEDIA_GRAPH = "http://dbpedia.org"

_VIRTUOSO_INI = """
[Database]
DatabaseFile = virtuoso.db
ErrorLogFile = virtuoso.log
TransactionFile = virtuoso.trx
xa_persistent_file = virtuoso.pxa
[TempDatabase]
DatabaseFile = temp.db
TransactionFile = temp.trx
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
DirsAllowed = ., {folder}
NumberOfBuffers = {buffers}
MaxDirtyBuffers = {buffers}
MaxQueryMem = 1G
ThreadsPerQuery = 1
[HTTPServer]
ServerPort = 127.0.0.1:{port}
ServerThreads = 8
[SPARQL]
ResultSetMaxRows = {max_rows}
"""


def program(name):
    return shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _running(command, folder, ports):
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        for port in ports:
            while not _listening(port):
                if process.poll() is not None:
                    raise RuntimeError((folder / "output.log").read_text())
                time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def oxigraph(folder, files):
    """Yields the address of a plain SPARQL 1.1 server."""
    folder.mkdir(parents=True, exist_ok=True)
    command, port = program("oxigraph"), closed_port()
    if not (folder / "loaded").exists():
        for step in (["load", "--lenient", "--file", *files], ["optimize"]):
            subprocess.run([command, *step, "-l", folder / "db"], check=True, capture_output=True)
        (folder / "loaded").touch()
    serve = [command, "serve-read-only", "-l", folder / "db", "-b", f"127.0.0.1:{port}"]
    with _running(serve, folder, [port]):
        yield f"http://127.0.0.1:{port}/query"


@contextmanager
def virtuoso(folder, files, max_rows=10_000, buffers=5_000):
    """Yields the address of a Virtuoso with a full-text index. The files must lie in `folder`."""
    port, sql_port = closed_port(), closed_port()
    settings = {"port": port, "sql_port": sql_port, "max_rows": max_rows, "buffers": buffers}
    (folder / "virtuoso.ini").write_text(_VIRTUOSO_INI.format(folder=folder, **settings))
    with _running([program("virtuoso-t"), "-f", "-c", "virtuoso.ini"], folder, [sql_port, port]):
        if not (folder / "loaded").exists():
            rule = "RDF_OBJ_FT_RULE_ADD(null, null, 'All')"
            loads = (f"TTLP(file_open('{file}'), '', '{DBPEDIA_GRAPH}', 255)" for file in files)
            index = "VT_INC_INDEX_DB_DBA_RDF_OBJ()"
            _sql(sql_port, ["log_enable(2)", rule, *loads, index, "checkpoint"])
            (folder / "loaded").touch()
        yield f"http://127.0.0.1:{port}/sparql"


def _sql(port, statements):
    command = [program("isql-vt"), f"127.0.0.1:{port}", "dba", "dba"]  # a new database's account
    script = "".join(f"{statement};\n" for statement in statements)
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
    if "*** Error" in done.stdout + done.stderr:
        raise RuntimeError(done.stdout + done.stderr)
