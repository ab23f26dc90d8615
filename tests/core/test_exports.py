import pytest

import bco_core
from bco_core.inverse import InverseDynamics
from bco_core.models.model import Estimator
from bco_core.policy import Policy


@pytest.mark.parametrize("public_class", [Estimator, InverseDynamics, Policy])
def test_a_class_on_the_api_page_is_exported_by_the_top_level_package(public_class):
    assert getattr(bco_core, public_class.__name__) is public_class
