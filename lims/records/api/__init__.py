from rest_framework.routers import SimpleRouter

from . import methods, results, samples, tests

router = SimpleRouter()
router.register("species", samples.SpeciesViewSet)
router.register("attributes", samples.AttributeViewSet)
router.register("sites", samples.SiteViewSet)
router.register("trees", samples.TreeViewSet)
router.register("logs", samples.LogViewSet)
router.register("strips", samples.StripViewSet)
router.register("batches", samples.BatchViewSet)
router.register("specimens", samples.SpecimenViewSet)
router.register("states", samples.StateViewSet)
router.register("scan-points", samples.ScanPointViewSet)
router.register("properties", methods.PropertyViewSet)
router.register("methods", methods.MethodViewSet)
router.register("tests", tests.TestViewSet)
router.register("results", results.ResultViewSet)
router.register("curves", results.LoadCurveViewSet)
