"""Monark as it is deployed, in real processes: alone on SQLite, or as a cluster behind nginx."""

import re
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cached_property
from urllib.parse import urlsplit

import httpx2
from werkzeug.serving import make_ssl_devcert

from myapp.core.settings import Settings
from tests.support.programs import free_port, is_listening, running, wait_for
from tests.support.servers import PATIENCE, ROOT, Server, Service, as_environment
from tests.support.workspace import Workspace

_AROUND_SITE = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    %s
    include site.conf;
}
"""
_BUFFERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Nginx:
    """Runs deploy/nginx.conf, with only its addresses and paths changed."""

    def __init__(self, program, folder):
        self.program, self.folder, self.port = program, folder, free_port()
        self.url = f"https://127.0.0.1:{self.port}"

    def configure(self, servers):
        certificate, key = make_ssl_devcert(str(self.folder / "nginx"), host="127.0.0.1")
        site = (ROOT / "deploy/nginx.conf").read_text()
        changes = {
            r"web1\.internal:8000": urlsplit(servers[0].url).netloc,
            r"web2\.internal:8000": urlsplit(servers[1].url).netloc,
            r"listen 80\b": f"listen 127.0.0.1:{free_port()}",
            r"listen 443\b": f"listen 127.0.0.1:{self.port}",
            r"/etc/\S+/fullchain\.pem": certificate,
            r"/etc/\S+/privkey\.pem": key,
            r"/var/log/nginx": str(self.folder),
        }
        for pattern, replacement in changes.items():
            site, found = re.subn(pattern, replacement, site)
            assert found, f"deploy/nginx.conf no longer has {pattern}"
        (self.folder / "site.conf").write_text(site)
        buffers = "".join(f"{name}_temp_path nginx-{name};" for name in _BUFFERS)
        (self.folder / "nginx.conf").write_text(_AROUND_SITE % buffers)

    def start(self):
        options = ("-p", self.folder, "-c", "nginx.conf", "-e", "nginx-errors")
        self.process = subprocess.Popen([self.program, *options])
        wait_for(lambda: self.process.poll() is not None or is_listening(self.port), what="nginx")
        assert self.process.poll() is None, "nginx refused its configuration"

    def stop(self):
        self.process.kill()
        self.process.wait()


class Deployment:
    """`url` is the public address. `ws` reaches the same database from this process."""

    def __init__(self, settings, environment):
        self.settings = settings
        self.environment = environment | as_environment(settings)
        self.url, self.servers, self.workers = None, [], []

    @cached_property
    def ws(self):
        return Workspace(Settings(**self.settings))

    def with_token(self, token, server=None):
        """A client of one server or, without one, of the public address."""
        return self._client(server, {"Authorization": f"Bearer {token}"})

    def browser(self, session, server=None):
        """`session` is from `ws.session_for`."""
        cookie, csrf_token = session
        headers = {"Cookie": f"{self.ws.app.config['SESSION_COOKIE_NAME']}={cookie}"}
        return self._client(server, headers | {"X-CSRFToken": csrf_token, "Referer": self.url})

    def logs(self):
        return "".join(service.log.read_text() for service in (*self.servers, *self.workers))

    def _client(self, server, headers):
        return httpx2.Client(
            base_url=server.url if server else self.url,
            headers=headers | {"Host": urlsplit(self.url).netloc},
            verify=False,
            trust_env=False,
            timeout=60,
        )

    @contextmanager
    def _started(self):
        with ExitStack() as stack:
            for service in (*self.servers, *self.workers):
                stack.enter_context(running(service))
            for server in self.servers:
                wait_for(server.is_up, PATIENCE, "a server")
            yield self
            self.ws.engine.dispose()


@contextmanager
def single_server(folder, environment, **settings):
    """`monark serve` with two web processes and its own worker."""
    deployment = Deployment(settings, environment)
    server = Server(deployment.environment, folder / "server.log", "--workers", 2)
    deployment.url, deployment.servers = server.url, [server]
    with deployment._started():
        yield deployment


@contextmanager
def cluster(nginx_program, folder, environment, **settings):
    """Two web servers and two workers, all started at the same moment, behind nginx."""
    nginx = Nginx(nginx_program, folder)
    deployment = Deployment(settings | {"base_url": nginx.url}, environment)
    deployment.url, shared = nginx.url, deployment.environment
    for name in "ab":
        options = ("--workers", 1, "--no-worker")
        deployment.servers.append(Server(shared, folder / f"server-{name}.log", *options))
        deployment.workers.append(Service(shared, folder / f"worker-{name}.log", "worker"))
    nginx.configure(deployment.servers)
    with running(nginx), deployment._started():
        yield deployment
