import pytest

from myapp.core.web.templates import compile_templates


@pytest.mark.one_database
def test_no_page_compiles_a_template_once_they_are_compiled_ahead(ws, monkeypatch):
    compile_templates(ws.app)
    compiled, compile_source = [], ws.app.jinja_env.compile

    def noting(source, name, *rest):
        compiled.append(name)
        return compile_source(source, name, *rest)

    monkeypatch.setattr(ws.app.jinja_env, "compile", noting)
    for path in ("/", "/wiki", "/data", "/admin/roles", "/automation/new", "/chat"):
        assert ws.web(ws.admin).get(path).status_code == 200
    assert not compiled
