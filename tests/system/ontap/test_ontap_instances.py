"""Which instances become points, and how each is told from the others."""
import pytest
from pytest import approx

from harness import wait_until
from harness.ontap_sim import Instance, Refusal, volume
from harness.ontap_sim.rig import APIS, WITHOUT_CAPACITY, only

every_api = pytest.mark.parametrize("api", APIS)
schema_apis = pytest.mark.parametrize("api", ["rest", "zapi"])

MEMBER = "flexgroup_constituent"


def styles(points):
    return {point.tags["volume"]: point.tags["style"] for point in points
            if "total_ops" in point.fields}


def series_keys(points):
    return [(point.measurement, *sorted(point.tags.items())) for point in points]


def style_listings(filer):
    return [request for request in filer.server.requests
            if request.query.get("name") == "*__*" or b"*__*" in request.body]


@every_api
def test_flexvols_named_like_members_stay_flexvols(filer, api):
    filer.volumes[:] = [volume("backup__0001"), volume("backup__2024")]
    assert styles(filer.sample(api=api, objects="volume")) == {
        "backup__0001": "flexvol", "backup__2024": "flexvol"}


@schema_apis
def test_styles_are_listed_only_for_a_new_name_like_a_members(filer, api):
    filer.sample(api=api, objects="volume")
    assert not style_listings(filer)
    filer.volumes.extend([volume("backup__0001"), volume("big__0001", style=MEMBER)])
    assert styles(filer.sample(4, api=api, objects="volume")) == {
        "vol1": "flexvol", "vol2": "flexvol", "idle": "flexvol", "backup__0001": "flexvol",
        "big": "flexgroup"}
    assert len(style_listings(filer)) == 1


def test_a_new_flexvol_is_never_taken_for_a_member(filer):
    filer.volumes[:] = [volume("backup__0001")]
    filer.at_poll({3: lambda: filer.volumes.append(volume("backup__0002"))})
    assert styles(filer.sample(3, objects="volume")) == {
        "backup__0001": "flexvol", "backup__0002": "flexvol"}
    assert len(style_listings(filer)) == 2


@schema_apis
def test_without_permission_to_list_volumes_members_go_by_name_with_a_note(filer, api):
    filer.volumes[:] = [volume("big__0001", style=MEMBER), volume("big__0002", style=MEMBER)]
    filer.ontap.refusals = dict.fromkeys(["/api/storage/volumes", "volume-get-iter"],
                                         Refusal.forbidden())
    assert styles(filer.sample(3, api=api, objects="volume")) == {"big": "flexgroup"}
    assert filer.log.count("recognised by their names alone") == 1
    assert filer.log.count("security login") == len(style_listings(filer)) == 1


def fail_listings(filer):
    filer.ontap.refusals = dict.fromkeys(["/api/storage/volumes", "volume-get-iter"],
                                         Refusal(500, "1", "13001", "internal error"))


@schema_apis
def test_a_failed_listing_invents_no_flexgroup(filer, endpoint, api):
    filer.volumes[:] = [volume("plain"), volume("backup__0001"), volume("backup__2024")]
    filer.definitions.write_text(WITHOUT_CAPACITY)
    fail_listings(filer)
    agent = filer.configure(f"[endpoint main]\nurl = {endpoint.write_url}\n", api=api,
                            objects="volume").start()
    assert wait_until(lambda: styles(endpoint.points("volume"))) == {"plain": "flexvol"}
    check = agent.command("status", "--check", status=1).stdout
    assert "wait until their style is known" in check and "internal error" in check
    filer.ontap.refusals.clear()
    wait_until(lambda: styles(endpoint.points("volume")) == dict.fromkeys(
        ["plain", "backup__0001", "backup__2024"], "flexvol"))
    assert "style is known" not in agent.command("status").stdout


def test_while_the_listing_fails_only_a_flexgroup_with_a_new_member_is_withheld(filer):
    filer.volumes[:] = [volume(f"{name}__0001", style=MEMBER) for name in ("same", "grown")]
    filer.at_poll({3: lambda: (filer.volumes.append(volume("grown__0002", style=MEMBER)),
                               fail_listings(filer))})
    filer.definitions.write_text(WITHOUT_CAPACITY)
    assert [point.tags["volume"] for point in filer.sample(3, objects="volume")] == [
        "same", "grown", "same", "same"]


@every_api
def test_luns_of_one_name_get_their_qtree_and_the_others_keep_their_keys(filer, api):
    luns = filer.ontap.tables["lun"].instances
    luns += [Instance(f"/vol/vol1/{qtree}fast", luns[0].tags, luns[0].truth)
             for qtree in ("q1/", "q2/")]
    points = filer.sample(api=api, objects="lun")
    assert sorted((point.tags["lun"], point.tags.get("qtree", "")) for point in points) == [
        ("fast", ""), ("fast", "q1"), ("fast", "q2"), ("slow", "")]
    assert "same tags" not in filer.log


@every_api
def test_instances_with_the_same_tags_are_reported_and_both_stored(filer, database, api):
    filer.definitions.write_text(f"[{api} volume]\ntag.volume =\n{WITHOUT_CAPACITY}")
    agent = filer.configure(f"[endpoint main]\nurl = {database.write_url}\n", api=api,
                            objects="volume", interval="500ms").start()
    expected = {(filer.volumes[0].uuid, 500), (None, 2000), (filer.volumes[2].uuid, 0)}
    wait_until(lambda: expected <= {(row.get("instance_id"), row["avg_latency"])
                                    for row in database.query("SELECT * FROM volume")})
    assert "2 of its instances have the same tags" in agent.command("status").stdout


def test_names_that_line_protocol_makes_equal_are_told_apart(filer):
    filer.volumes[:] = [volume("a\nb"), volume("a_b")]
    assert len(set(series_keys(filer.sample(objects="volume")))) == 2


def test_two_objects_of_one_measurement_do_not_overwrite_each_other(filer):
    filer.definitions.write_text("[object again]\nmeasurement = lif\n[rest again]\nlike = lif\n")
    first, second = filer.sample(objects="lif")
    assert set(second.tags) - set(first.tags) == {"instance_id"}


@every_api
def test_no_two_points_of_the_default_set_share_a_series(filer, api):
    for name in ("flashcache", "smb2", "ontaps3_svm"):
        instances = filer.ontap.tables[name].instances
        instances.append(Instance("twin", instances[0].tags, instances[0].truth, uuid="n1:smb3:3"))
    keys = series_keys(filer.sample(api=api))
    assert len(keys) == len(set(keys)) > 10
    assert "same tags" not in filer.log


def test_keyperf_nodes_that_survive_a_takeover_keep_their_points(filer):
    survivor, partner = filer.ontap.tables["node"].instances
    survivor.partial, partner.status = True, "error"
    points = filer.sample(api="keyperf", objects="node")
    assert only(points, "node", node="n1").fields["avg_processor_busy"] == 40
    assert "avg_processor_busy" not in only(points, "node", node="n2").fields


@every_api
def test_a_metrocluster_partners_volumes_count_only_after_a_switchover(filer, api):
    standby = volume("theirs", svm="svm9-mc", state="offline")
    filer.volumes[:] = [volume("switched", svm="svm8-mc"), volume("ours", state="offline"), standby]
    points = filer.sample(api=api, objects="volume")
    with_state = {point.tags["volume"] for point in points if "new_status_code" in point.fields}
    assert with_state == {"switched", "ours"}
    # A counter table has no state, so whatever it lists is reported.
    assert {point.tags["volume"] for point in points} - with_state == (
        set() if api == "keyperf" else {"theirs"})


@pytest.mark.parametrize("state, count", [("offline", 0), ("online", 1)])
def test_a_metrocluster_partners_flexcache_counts_only_when_online(filer, state, count):
    [cache] = filer.ontap.tables["flexcache"].instances
    cache.tags["svm"], cache.properties["state"] = "svm9-mc", state
    assert len(filer.sample(api="keyperf", objects="flexcache")) == count


def test_7_mode_luns_are_named_by_their_display_name(filer):
    filer.ontap.is_7mode = True
    table = filer.ontap.tables["lun"]
    table.properties = {"path": ("-", "display_name")}
    for lun in table.instances:
        lun.properties["path"], lun.name = lun.name, f"{lun.name}-80AKp$Gk/b7V"
    assert {(point.tags["volume"], point.tags["lun"]) for point in filer.sample(objects="lun")} == {
        ("vol1", "fast"), ("vol1", "slow")}


@pytest.mark.parametrize("row_id", ["0a_5000039a", "n1:0a.5000039a"])
def test_both_forms_of_a_paths_id(filer, row_id):
    filer.ontap.tables["path"].row_id = row_id
    assert only(filer.sample(objects="path"), "path", hostadapter="0a", target_wwpn="5000039a")


@every_api
def test_flexcache_misses(filer, api):
    fields = only(filer.sample(api=api, objects="flexcache"), "flexcache", volume="cache1",
                  svm="svm1").fields
    assert fields == {"blocks_requested_from_client": 1000, "blocks_retrieved_from_origin": 250,
                      "miss_percent": 25}


@schema_apis
def test_a_nodes_cifs_operations_have_both_names_and_a_processor_its_domains(filer, api):
    points = filer.sample(api=api, objects="node_cifs processor flashcache")
    cifs = only(points, "node_cifs").fields
    assert cifs["total_ops"] == cifs["ops"] > 0
    assert only(points, "processor", processor="processor0").fields[
        "domain_busy_kahuna"] == approx(48, rel=1e-3)
    assert only(points, "flashcache").fields["hit_percent"] == approx(75, rel=0.01)
