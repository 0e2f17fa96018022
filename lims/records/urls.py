from lims.core.views import record_urls

from . import views

app_name = "records"
urlpatterns = [
    *record_urls("trees", views.TreeList, views.TreeDetail, views.TreeForm),
    *record_urls("specimens", views.SpecimenList, views.SpecimenDetail, views.SpecimenForm),
]
