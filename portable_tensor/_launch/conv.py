def plan_conv(*a):
    raise NotImplementedError
