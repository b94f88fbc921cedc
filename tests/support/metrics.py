from unittest.mock import patch

from prometheus_client.parser import text_string_to_metric_families

TOKEN = "for-prometheus"


def scrape(ws):
    """Each sample by its name and its labels' values, in the order of the labels' names."""
    with patch.object(ws.settings, "metrics_token", TOKEN):
        page = ws.app.test_client().get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    return {
        " ".join([sample.name, *dict(sorted(sample.labels.items())).values()]): sample.value
        for family in text_string_to_metric_families(page.text)
        for sample in family.samples
    }
