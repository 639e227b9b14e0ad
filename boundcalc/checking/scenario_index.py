"""The files of `scenarios/`, each with the terms that it serves. A check imports only those it needs."""

_DEVIATIONS = "deviation mean_deviation sum_deviation"
_RADEMACHER = "empirical_rademacher rademacher"
_RISKS = "uniform_deviation excess_risk"

SERVED = {
    "floors": """relative_entropy error_sum absolute_value binomial_point binomial_reach expected_largest
        empirical_rademacher log_packing log_covering log_code_size""",
    "hard_families": """parameter_error wrong_coordinates rate_estimation_error learner_error
        learner_excess expected_draws""",
    "bounded_means": """mean_deviation relative_mean_deviation share_above_order_statistic
        worst_binomial_rate worst_marked_count""",
    "built_classes": f"{_RADEMACHER} {_RISKS} expected_uniform_deviation log_covering",
    "built_variables": f"{_DEVIATIONS} log_mgf expected_largest",
    "choices": "ratio_miss ranking_miss risk_control_miss selective_miss auc_miss",
    "classification": f"{_RISKS} log_growth consistent_error margin_gap",
    "composites": "largest chosen_member total sum_over_items multiple expected",
    "concentration": f"{_DEVIATIONS} absolute_value log_mgf function_deviation",
    "covering": "log_covering log_covering_l1",
    "descent": """sgd_distance stationary_sgd_distance min_norm_distance cubic_newton_steps
        perturbed_descent_steps sparse_recovery_measurements""",
    "expressions": "expression_error",
    "frequencies": """frequency_total_variation frequency_l1_error frequency_relative_entropy
        discrepancy_error known_law_discrepancy_error missing_mass_deviation count_min_excess
        false_positive_chance missing_coupon_chance collision_chance""",
    "generalisation": """generalisation_gap expected_generalisation_gap consistent_error violation_probability
        conformal_miscoverage expected_conformal_miscoverage fixed_design_error""",
    "inequalities": """norm_ratio conjugate_product euclidean_product jensen_gap convexity_gap matrix_stretch
        rayleigh_extreme""",
    "intervals": "true_mean_given_total mean_deviation_given_variance gaffke_miss betting_miss",
    "kernel_regression": "total_learnability kernel_test_error kernel_expansion",
    "landscapes": """rank_one_landscape rank_one_conditions rank_one_distance sampled_product_error mask_norm
        uniform_sampled_product_error completion_conditions completion_distance
        deep_linear_critical_points""",
    "limit_laws": """mean_deviation normal_approximation_error mean_vector_error excess_risk mean_excess_risk
        mahalanobis_square gaussian_image taylor_error""",
    "localization": """regression_error fixed_design_error local_rademacher critical_radius population_square
        norm_gap relative_gap uniform_deviation""",
    "plans": "worst_gaffke_sample worst_pool_hinge grouped_pool_error",
    "martingales": """martingale_maximum martingale_maximum_within_variance supermartingale_peak
        running_mean_mixture running_mean_stitched line_crossing mean_deviation sum_deviation""",
    "matrices": """quadratic_form quadratic_form_deviation vector_length singular_value_deviation
        spectral_norm relative_covariance_error covariance_error relative_eigenvalue_deviation top_eigenvalue
        expected_top_eigenvalue matrix_sum_norm log_covering""",
    "online": """cumulative_regret perceptron_updates online_risk_gap online_excess_risk
        expected_bandit_regret expected_arm_regret bandit_regret surviving_gap self_normalized_length
        self_normalized_length_given_determinant ridge_error""",
    "pac_bayes": "posterior_risk_gap weighted_risk_gap",
    "rademacher": _RADEMACHER,
    "random_features": "spectral_measure fourier_kernel_deviation feature_approximation_error",
    "sampling": "stratified_miss buehler_miss hypergeometric_miss horizon_miss",
    "steps": """at_every_index chosen_member penalised_excess_risk supremum least_of_runs median_of_runs
        asserted chance_above chance_of_reaching time_within time_below""",
    "tails": """cdf_deviation weighted_chi_square median_of_means_error top_eigenvalue matrix_sum_norm
        projection_distortion""",
    "tangent_kernels": """interpolation_distance linearization_error gradient_lipschitz eigenvalue_shortfall
        tangent_kernel_deviation tangent_kernel_diagonal flow_loss one_step_error""",
    "u_statistics": "u_statistic_deviation hilbert_martingale_maximum",
    "uniform": f"{_RISKS} expected_uniform_deviation",
    "variances": "variable_variance function_variance function_deviation log_mgf martingale_maximum",
}
